apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "perf-exporter.metadata" . | nindent 2 }}
data:
  config.yaml: |2
    {{- include "perf-exporter.config" . | nindent 4 }}
