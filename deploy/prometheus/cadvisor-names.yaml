# cAdvisor's perf series, from those of an exporter with a `cgroups` section.
groups:
  - name: perf_exporter_as_cadvisor
    rules:
      - record: container_perf_events_total
        expr: >-
          sum without (cgroup, pmu) (
          label_replace(perf_cgroup_events_total{cgroup!="other"}, "id", "$1", "cgroup", "(.*)"))
