image:
  # The name that `make image` gives. Set your registry's.
  repository: localhost/perf_exporter
  tag: "" # default: the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# The exporter's configuration. Helm merges yours into this one: a list replaces the list, and null
# removes a key. Running pods pick up a change within about a minute.
config:
  interval: 15s
  events: [cpu-clock, context-switches, cpu-migrations, page-faults]
  metrics: [ipc, frequency]
  cgroups:
    kubernetes: true
    events: [cycles, instructions, cpu-clock, context-switches]
    metrics: [ipc]

# The text of a whole file, used in place of `config`: --set-file configFile=my.yaml
configFile: ""

# Without these the container has CAP_PERFMON and CAP_BPF, and sees only its own processes.
privileges:
  # Adds SYS_ADMIN, which Debian's and Ubuntu's kernels demand (perf_event_paranoid 3 or 4).
  sysAdmin: false
  # For `bperf`: adds SYS_ADMIN, and the host's bpffs, writable.
  bperf: false
  # For `processes`: adds hostPID.
  processes: false
  # For `sampling`: adds hostPID, SYS_PTRACE and SYSLOG.
  sampling: false

port: 10358
hostNetwork: false
# A Secret with web.yaml (TLS, basic auth) and the files that it names.
webConfigSecret: ""
extraArgs: []

# There is no CPU limit, because throttling would delay readings.
resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 256Mi

tolerations:
  - operator: Exists
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}

podMonitor:
  # Needs the Prometheus Operator.
  enabled: false
  # What your Prometheus selects PodMonitors by, such as release: kube-prometheus-stack
  labels: {}
  # More fields of the endpoint, such as scheme, tlsConfig or metricRelabelings.
  endpoint:
    interval: 15s
