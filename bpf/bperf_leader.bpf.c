/* A leader in perf's sharing protocol: at every switch, and when a reader runs it by hand, it
 * leaves what one event has gained on this CPU where the followers of any program find it. */
#include "bpf/bperf.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(map_flags, BPF_F_PRESERVE_ELEMS); /* the followers may outlive us */
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} events SEC(".maps");

PER_CPU_READING(previous);

/* Followers attach by this name. Runs by hand pass no context. */
SEC("raw_tp/sched_switch")
int on_switch(void *context)
{
	struct bpf_perf_event_value *before = this_cpu(&previous), *diff = this_cpu(&gained);
	struct bpf_perf_event_value now;

	if (!before || !diff)
		return 0;
	/* After a failure the followers must add nothing, rather than the old gain again. */
	if (bpf_perf_event_read_value(&events, BPF_F_CURRENT_CPU, &now, sizeof(now)))
		now = *before;
	diff->counter = now.counter - before->counter;
	diff->enabled = now.enabled - before->enabled;
	diff->running = now.running - before->running;
	*before = now;
	return 0;
}
