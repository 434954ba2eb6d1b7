apiVersion: v2
name: perf-exporter
description: Linux perf counters of every node and pod, for Prometheus
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
