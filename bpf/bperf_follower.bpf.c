/* Runs after a leader, ours or another program's, and keeps our own sum of its gains. */
#include "bpf/bperf.bpf.h"

PER_CPU_READING(totals);

SEC("fexit")
int after_leader(void *context)
{
	struct bpf_perf_event_value *diff = this_cpu(&gained), *total = this_cpu(&totals);

	if (diff && total) {
		total->counter += diff->counter;
		total->enabled += diff->enabled;
		total->running += diff->running;
	}
	return 0;
}
