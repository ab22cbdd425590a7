{{- /* Written by `npm run generate` from src/install. */}}
{{- $settings := include "kcc.settings" . | fromJson }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kcc-controller
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
spec:
  replicas: 2
  selector:
    matchLabels:
      nodeconfig.dev/component: controller
  template:
    metadata: {{ toJson $settings.controller.metadata }}
    spec:
      serviceAccountName: kcc-controller
      priorityClassName: {{ toJson $settings.controller.priorityClassName }}
      nodeSelector: {{ toJson $settings.controller.nodeSelector }}
      tolerations: {{ toJson $settings.controller.tolerations }}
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
      imagePullSecrets: {{ toJson $settings.imagePullSecrets }}
      containers:
        - name: controller
          image: {{ toJson $settings.image }}
          args: {{ toJson $settings.controllerArgs }}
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
          resources: {{ toJson $settings.controller.resources }}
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
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: controller
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      nodeconfig.dev/component: controller
