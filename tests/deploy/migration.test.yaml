rule_files:
  - ../../deploy/prometheus/node-exporter-names.yaml
  - ../../deploy/prometheus/cadvisor-names.yaml
tests:
  - name: node_exporter's names count each CPU once, and nothing that is not the same event
    interval: 1m
    input_series:
      - {series: 'perf_events_total{instance="a", event="cycles", socket="0", core="0", cpu="0"}', values: "10"}
      - {series: 'perf_events_total{instance="a", event="cpu-cycles", socket="0", core="0", cpu="0"}', values: "10"}
      - {series: 'perf_events_total{instance="a", event="cycles", pmu="cpu_atom", cpu="1"}', values: "20"}
      - {series: 'perf_events_total{instance="a", event="cycles:u", cpu="0"}', values: "99"}
      - {series: 'perf_events_total{instance="b", event="cycles", socket="0"}', values: "99"}
      - {series: 'perf_events_total{instance="a", event="LLC-load-misses", cpu="0"}', values: "7"}
    promql_expr_test:
      - expr: '{__name__=~"node_perf_.*"}'
        eval_time: 1m
        exp_samples:
          - {labels: 'node_perf_cpucycles_total{instance="a", cpu="0"}', value: 10}
          - {labels: 'node_perf_cpucycles_total{instance="a", cpu="1"}', value: 20}
          - {labels: 'node_perf_cache_ll_read_misses_total{instance="a", cpu="0"}', value: 7}

  - name: cAdvisor's name adds the core types and leaves out "other"
    interval: 1m
    input_series:
      - {series: 'perf_cgroup_events_total{event="cycles", cgroup="/k/1", pod="p", pmu="cpu_core"}', values: "3"}
      - {series: 'perf_cgroup_events_total{event="cycles", cgroup="/k/1", pod="p", pmu="cpu_atom"}', values: "4"}
      - {series: 'perf_cgroup_events_total{event="cycles", cgroup="other"}', values: "99"}
    promql_expr_test:
      - expr: container_perf_events_total
        eval_time: 1m
        exp_samples:
          - {labels: 'container_perf_events_total{event="cycles", id="/k/1", pod="p"}', value: 7}
