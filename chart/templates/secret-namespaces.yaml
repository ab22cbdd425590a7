{{- /* Written by `npm run generate` from src/install. */}}
{{- range .Values.secretNamespaces | default list | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kcc-controller-secrets
  namespace: {{ toJson . }}
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
rules:
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - list
      - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kcc-controller-secrets
  namespace: {{ toJson . }}
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kcc-controller-secrets
subjects:
  - kind: ServiceAccount
    name: kcc-controller
    namespace: {{ toJson $.Release.Namespace }}
{{- end }}
