{{- /* Written by `npm run generate` from src/install. */}}
{{- if .Values.verifyPods }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: kcc-verify
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: shared
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kcc-verify
  namespace: kcc-verify
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: shared
automountServiceAccountToken: false
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kcc-verify
  namespace: kcc-verify
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: shared
spec:
  podSelector: {}
  policyTypes:
    - Ingress
    - Egress
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kcc-controller-verify
  namespace: kcc-verify
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
rules:
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - get
      - list
      - watch
      - create
      - delete
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - list
      - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kcc-controller-verify
  namespace: kcc-verify
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kcc-controller-verify
subjects:
  - kind: ServiceAccount
    name: kcc-controller
    namespace: {{ toJson $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kcc-controller-verify
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
rules:
  - apiGroups:
      - apps
    resources:
      - daemonsets
    verbs:
      - get
    resourceNames:
      - kcc-agent
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kcc-controller-verify
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kcc-controller-verify
subjects:
  - kind: ServiceAccount
    name: kcc-controller
    namespace: {{ toJson $.Release.Namespace }}
{{- end }}
