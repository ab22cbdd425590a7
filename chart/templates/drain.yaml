{{- /* Written by `npm run generate` from src/install. */}}
{{- if .Values.allowDrain }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kcc-controller-drain
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
rules:
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - patch
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
  - apiGroups:
      - ""
    resources:
      - pods/eviction
    verbs:
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kcc-controller-drain
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kcc-controller-drain
subjects:
  - kind: ServiceAccount
    name: kcc-controller
    namespace: {{ toJson $.Release.Namespace }}
{{- end }}
