apiVersion: nodeconfig.dev/v1alpha1
kind: ConfigStream
metadata: {name: kubelet}
spec:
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
metadata: {name: kubelet-default}
spec:
  stream: kubelet
  config:
    files:
      kubelet.yaml:
        path: /etc/kubernetes/kubelet.conf.d/50-kcc.conf
        template: true # each ${{ … }} is worked out for the node
        data:
          apiVersion: kubelet.config.k8s.io/v1beta1
          kind: KubeletConfiguration
          maxPods: 110
          serializeImagePulls: false
          kubeReserved:
            cpu: ${{ 60 + node.cpu * 5 }}m
            memory: 1Gi
