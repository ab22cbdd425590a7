# Written by `npm run generate` from src/install.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kcc-agent
  namespace: kcc-system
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
    metadata:
      labels:
        app.kubernetes.io/name: kcc
        nodeconfig.dev/component: agent
    spec:
      serviceAccountName: kcc-agent
      priorityClassName: system-node-critical
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      hostPID: false
      hostNetwork: false
      securityContext:
        runAsUser: 0
        runAsGroup: 0
      imagePullSecrets: []
      containers:
        - name: agent
          image: kcc:0.2.0
          args:
            - agent
            - --namespace=$(POD_NAMESPACE)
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
          resources:
            requests:
              cpu: 10m
              memory: 96Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
              add:
                - CHOWN
                - DAC_OVERRIDE
                - FOWNER
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: root
              mountPath: /var/lib/kcc
      volumes:
        - name: root
          hostPath:
            path: /var/lib/kcc
            type: DirectoryOrCreate
