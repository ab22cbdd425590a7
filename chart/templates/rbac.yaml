{{- /* Written by `npm run generate` from src/install. */}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kcc-controller
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kcc-controller
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        nodeconfig.dev/aggregate-to-controller: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kcc-controller
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kcc-controller
subjects:
  - kind: ServiceAccount
    name: kcc-controller
    namespace: {{ toJson $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kcc-controller-base
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
    nodeconfig.dev/aggregate-to-controller: "true"
rules:
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - get
  - apiGroups:
      - apiextensions.k8s.io
    resources:
      - customresourcedefinitions
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - nodeconfig.dev
    resources:
      - nodefilesets
    verbs:
      - get
      - list
      - watch
      - patch
      - update
      - delete
  - apiGroups:
      - nodeconfig.dev
    resources:
      - nodefilesets/status
    verbs:
      - patch
      - update
  - apiGroups:
      - nodeconfig.dev
    resources:
      - configstreams
    verbs:
      - get
      - list
      - watch
      - patch
      - update
  - apiGroups:
      - nodeconfig.dev
    resources:
      - configstreams/status
    verbs:
      - patch
      - update
  - apiGroups:
      - nodeconfig.dev
    resources:
      - nodeoverridepolicies
    verbs:
      - get
      - list
      - watch
      - patch
      - update
  - apiGroups:
      - nodeconfig.dev
    resources:
      - nodeoverridepolicies/status
    verbs:
      - patch
      - update
  - apiGroups:
      - nodeconfig.dev
    resources:
      - configbindings
    verbs:
      - get
      - list
      - watch
      - patch
      - update
  - apiGroups:
      - nodeconfig.dev
    resources:
      - configbindings/status
    verbs:
      - patch
      - update
  - apiGroups:
      - nodeconfig.dev
    resources:
      - nodedisruptionbudgets
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - nodeconfig.dev
    resources:
      - nodedisruptionbudgets/status
    verbs:
      - patch
      - update
  - apiGroups:
      - nodeconfig.dev
    resources:
      - nodeconfigstates
    verbs:
      - get
      - list
      - watch
      - create
      - patch
      - update
      - delete
  - apiGroups:
      - config.katalyst.kubewharf.io
    resources:
      - "*"
    verbs:
      - get
      - list
      - watch
      - patch
      - update
      - delete
  - apiGroups:
      - config.katalyst.kubewharf.io
    resources:
      - customnodeconfigs
    verbs:
      - create
  - apiGroups:
      - ""
    resources:
      - services
      - configmaps
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
      - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kcc-controller-base
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
    nodeconfig.dev/aggregate-to-controller: "true"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kcc-controller-base
subjects:
  - kind: ServiceAccount
    name: kcc-controller
    namespace: {{ toJson $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kcc-controller
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
rules:
  - apiGroups:
      - apps
    resources:
      - controllerrevisions
    verbs:
      - get
      - list
      - watch
      - create
      - patch
      - update
      - delete
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
      - watch
      - create
      - patch
      - update
      - delete
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - create
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - get
      - list
      - watch
      - patch
      - update
    resourceNames:
      - kcc-controller
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kcc-controller
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kcc-controller
subjects:
  - kind: ServiceAccount
    name: kcc-controller
    namespace: {{ toJson $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kcc-controller-bindings
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
rules:
  - apiGroups:
      - apps
    resources:
      - daemonsets
      - deployments
      - replicasets
      - statefulsets
    verbs:
      - get
      - list
      - watch
      - patch
  - apiGroups:
      - batch
    resources:
      - cronjobs
    verbs:
      - get
      - list
      - watch
      - patch
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - get
      - list
      - watch
      - delete
  - apiGroups:
      - ""
    resources:
      - pods/eviction
    verbs:
      - create
  - apiGroups:
      - ""
    resources:
      - namespaces
    verbs:
      - get
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kcc-agent
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: agent
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kcc-agent
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: agent
rules:
  - apiGroups:
      - nodeconfig.dev
    resources:
      - nodeconfigstates
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - nodeconfig.dev
    resources:
      - nodeconfigstates/status
    verbs:
      - patch
      - update
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
      - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kcc-agent
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: agent
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kcc-agent
subjects:
  - kind: ServiceAccount
    name: kcc-agent
    namespace: {{ toJson $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kcc-agent
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: agent
rules:
  - apiGroups:
      - apps
    resources:
      - controllerrevisions
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kcc-agent
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: agent
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kcc-agent
subjects:
  - kind: ServiceAccount
    name: kcc-agent
    namespace: {{ toJson $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kcc-bindings-view
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: shared
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups:
      - nodeconfig.dev
    resources:
      - configbindings
    verbs:
      - get
      - list
      - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kcc-bindings-edit
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: shared
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups:
      - nodeconfig.dev
    resources:
      - configbindings
    verbs:
      - get
      - list
      - watch
      - create
      - patch
      - update
      - delete
