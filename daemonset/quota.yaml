# Written by `npm run generate` from src/install.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: kcc-critical-pods
  namespace: kcc-system
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: shared
spec:
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values:
          - system-cluster-critical
          - system-node-critical
