apiVersion: nodeconfig.dev/v1alpha1
kind: ConfigStream
metadata: {name: kubelet}
spec:
  # The DNS address comes from its Service, and follows it.
  dataOutputs:
    - name: dns
      from: {apiVersion: v1, kind: Service, namespace: kube-system, name: kube-dns}
      fieldPath: spec.clusterIP
      conditions: [{op: notEmpty}, {op: notEq, value: None}]
  dataInputs:
    - valueFrom: {dataOutputName: dns}
      toFieldPaths: ["files['kubelet.yaml'].data.clusterDNS[0]"]
  parameters:
    - name: maxPods
      fieldPaths: ["files['kubelet.yaml'].data.maxPods"]
  # Checked on each node's final config. A node that fails keeps what it has.
  validations:
    - rule: self.files['kubelet.yaml'].data.maxPods <= 110 + node.cpu * 10
      message: maxPods is more than 110, and 10 per core
  onChange:
    - systemd: {unit: kubelet, action: restart}
  health:
    http: {port: 10248, path: /healthz}
    stableFor: 15s
  rollout:
    verify: [{pod: {}}]
---
# A drop-in, for a kubelet that runs with --config-dir=/etc/kubernetes/kubelet.conf.d.
apiVersion: nodeconfig.dev/v1alpha1
kind: NodeFileSet
metadata: {name: kubelet}
spec:
  stream: kubelet
  config:
    files:
      kubelet.yaml:
        path: /etc/kubernetes/kubelet.conf.d/50-kcc.conf
        template: true
        data:
          apiVersion: kubelet.config.k8s.io/v1beta1
          kind: KubeletConfiguration
          maxPods: 110
          kubeReserved:
            # 512 MiB, and 32 MiB more for each whole GiB.
            memory: ${{ 512 + node.memory / 1073741824 * 32 }}Mi
---
apiVersion: nodeconfig.dev/v1alpha1
kind: NodeOverridePolicy
metadata: {name: large-nodes}
spec:
  stream: kubelet
  targetNodes:
    fieldSelector:
      matchExpressions:
        - {key: status.capacity.memory, operator: Gt, values: [100Gi]}
  parameterValues:
    - {name: maxPods, value: 250}
