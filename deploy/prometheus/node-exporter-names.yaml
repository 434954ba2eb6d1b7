# The series of node_exporter's perf collector, from those of an exporter with `aggregate: cpu`.
# Each input is one CPU's count, so `max` only drops labels, and counts an event once if it is
# selected under two spellings.
groups:
  - name: perf_exporter_as_node_exporter
    rules:
      - record: node_perf_cpucycles_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)cycles|cpu-cycles"})
      - record: node_perf_instructions_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)instructions"})
      - record: node_perf_branch_instructions_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)branches|branch-instructions"})
      - record: node_perf_branch_misses_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)branch-misses"})
      - record: node_perf_cache_refs_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)cache-references"})
      - record: node_perf_cache_misses_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)cache-misses"})
      - record: node_perf_ref_cpucycles_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)ref-cycles"})
      - record: node_perf_stalled_cycles_backend_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)stalled-cycles-backend|idle-cycles-backend"})
      - record: node_perf_stalled_cycles_frontend_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)stalled-cycles-frontend|idle-cycles-frontend"})
      - record: node_perf_page_faults_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)page-faults|faults"})
      - record: node_perf_context_switches_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)context-switches|cs"})
      - record: node_perf_cpu_migrations_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)cpu-migrations|migrations"})
      - record: node_perf_minor_faults_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)minor-faults"})
      - record: node_perf_major_faults_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)major-faults"})
      - record: node_perf_cache_l1d_read_hits_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)L1-dcache-loads"})
      - record: node_perf_cache_l1d_read_misses_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)L1-dcache-load-misses"})
      - record: node_perf_cache_l1d_write_hits_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)L1-dcache-stores"})
      - record: node_perf_cache_l1_instr_read_misses_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)L1-icache-load-misses"})
      - record: node_perf_cache_tlb_instr_read_hits_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)iTLB-loads"})
      - record: node_perf_cache_tlb_instr_read_misses_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)iTLB-load-misses"})
      - record: node_perf_cache_tlb_data_read_hits_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)dTLB-loads"})
      - record: node_perf_cache_tlb_data_read_misses_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)dTLB-load-misses"})
      - record: node_perf_cache_tlb_data_write_hits_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)dTLB-stores"})
      - record: node_perf_cache_tlb_data_write_misses_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)dTLB-store-misses"})
      - record: node_perf_cache_ll_read_hits_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)LLC-loads"})
      - record: node_perf_cache_ll_read_misses_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)LLC-load-misses"})
      - record: node_perf_cache_ll_write_hits_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)LLC-stores"})
      - record: node_perf_cache_ll_write_misses_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)LLC-store-misses"})
      - record: node_perf_cache_bpu_read_hits_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)branch-loads"})
      - record: node_perf_cache_bpu_read_misses_total
        expr: max without (event, socket, numa_node, die, core, pmu) (perf_events_total{cpu!="", event=~"(?i)branch-load-misses"})
