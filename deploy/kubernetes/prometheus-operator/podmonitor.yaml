# Rendered from deploy/helm by `make manifests`.
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: perf-exporter
  namespace: "perf-exporter"
  labels:
    app.kubernetes.io/name: perf-exporter
    app.kubernetes.io/instance: "perf-exporter"
    app.kubernetes.io/version: "0.1.0"
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: perf-exporter
      app.kubernetes.io/instance: "perf-exporter"
  podMetricsEndpoints:
    - port: metrics
      honorLabels: true
      interval: 15s
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: node
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
        # Otherwise every series that names no pod, such as cgroup="other", would be charged to
        # the exporter's own.
        - action: labeldrop
          regex: namespace|pod|container
