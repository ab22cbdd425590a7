{{- /* Written by `npm run generate` from src/install. */}}
{{- if .Values.secretNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kcc-controller-key
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
rules:
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
      - create
      - patch
    resourceNames:
      - kcc-controller-key
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kcc-controller-key
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kcc-controller-key
subjects:
  - kind: ServiceAccount
    name: kcc-controller
    namespace: {{ toJson $.Release.Namespace }}
{{- end }}
