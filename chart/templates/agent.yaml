{{- /* Written by `npm run generate` from src/install. */}}
{{- $settings := include "kcc.settings" . | fromJson }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kcc-agent
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: kcc
    nodeconfig.dev/component: agent
spec:
  selector:
    matchLabels:
      nodeconfig.dev/component: agent
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 10%
      maxSurge: 0
  template:
    metadata: {{ toJson $settings.agent.metadata }}
    spec:
      serviceAccountName: kcc-agent
      priorityClassName: {{ toJson $settings.agent.priorityClassName }}
      nodeSelector: {{ toJson $settings.agent.nodeSelector }}
      tolerations: {{ toJson $settings.agent.tolerations }}
      hostPID: {{ toJson $settings.hostPID }}
      hostNetwork: {{ toJson $settings.hostNetwork }}
      securityContext:
        runAsUser: 0
        runAsGroup: 0
      imagePullSecrets: {{ toJson $settings.imagePullSecrets }}
      containers:
        - name: agent
          image: {{ toJson $settings.image }}
          args: {{ toJson $settings.agentArgs }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: http
              containerPort: 9746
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
          resources: {{ toJson $settings.agent.resources }}
          securityContext: {{ toJson $settings.agentSecurity }}
          volumeMounts: {{ toJson $settings.agentMounts }}
      volumes: {{ toJson $settings.agentVolumes }}
