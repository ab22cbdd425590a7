# Written by `npm run generate` from src/install.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kcc-controller
  namespace: kcc-system
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
spec:
  replicas: 2
  selector:
    matchLabels:
      nodeconfig.dev/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kcc
        nodeconfig.dev/component: controller
    spec:
      serviceAccountName: kcc-controller
      priorityClassName: system-cluster-critical
      nodeSelector:
        kubernetes.io/os: linux
      tolerations: []
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              nodeconfig.dev/component: controller
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      imagePullSecrets: []
      containers:
        - name: controller
          image: kcc:0.2.0
          args:
            - controller
            - --namespace=$(POD_NAMESPACE)
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: NODE_OPTIONS
              value: --max-semi-space-size=4
          ports:
            - name: http
              containerPort: 9745
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          resources:
            requests:
              cpu: 100m
              memory: 192Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kcc-controller
  namespace: kcc-system
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      nodeconfig.dev/component: controller
