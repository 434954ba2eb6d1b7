/* What a bperf leader and its followers have in common. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define PER_CPU_READING(name)                                                                      \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);                                           \
		__uint(max_entries, 1);                                                            \
		__uint(key_size, sizeof(__u32));                                                   \
		__uint(value_size, sizeof(struct bpf_perf_event_value));                           \
	} name SEC(".maps")

PER_CPU_READING(gained); /* the leader's; the protocol calls it the diff map */

static __always_inline struct bpf_perf_event_value *this_cpu(void *map)
{
	__u32 only = 0;

	return bpf_map_lookup_elem(map, &only);
}
