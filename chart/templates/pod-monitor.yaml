{{- /* Written by `npm run generate` from src/install. */}}
{{- $settings := include "kcc.settings" . | fromJson }}
{{- if (.Values.podMonitor).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: kcc
  namespace: {{ toJson $.Release.Namespace }}
  labels: {{ toJson $settings.monitorLabels }}
spec:
  selector:
    matchExpressions:
      - key: nodeconfig.dev/component
        operator: In
        values:
          - controller
          - agent
  podMetricsEndpoints:
    - port: http
      interval: {{ toJson $settings.monitorInterval }}
      relabelings:
        - action: replace
          sourceLabels:
            - __meta_kubernetes_pod_node_name
          targetLabel: node
{{- end }}
