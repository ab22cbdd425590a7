# One config for all nodes, with a registry mirror per region. The stream names the knob, and policies turn it.
apiVersion: nodeconfig.dev/v1alpha1
kind: ConfigStream
metadata: {name: containerd}
spec:
  parameters:
    - name: mirrors
      description: Where to look for the images of docker.io, in order.
      required: true # a node in a region with no policy is held
      fieldPaths:
        - files['config.toml'].data.plugins['io.containerd.grpc.v1.cri'].registry.mirrors['docker.io'].endpoint
  check:
    command: [containerd, --config, "$(KCC_STAGE)/config.toml", config, dump]
  onChange:
    - systemd: {unit: containerd, action: restart}
  rollout:
    verify: [{pod: {}}]
---
apiVersion: nodeconfig.dev/v1alpha1
kind: NodeFileSet
metadata: {name: containerd}
spec:
  stream: containerd
  config:
    files:
      config.toml:
        path: /etc/containerd/config.toml
        data:
          version: 2
          required_plugins: [io.containerd.grpc.v1.cri]
          plugins:
            io.containerd.grpc.v1.cri:
              sandbox_image: registry.k8s.io/pause:3.10
              restrict_oom_score_adj: true
              registry:
                mirrors:
                  docker.io: {endpoint: []}
              containerd:
                runtimes:
                  runc:
                    runtime_type: io.containerd.runc.v2
                    options: {SystemdCgroup: true}
---
apiVersion: nodeconfig.dev/v1alpha1
kind: NodeOverridePolicy
metadata: {name: eu-mirror}
spec:
  stream: containerd
  targetNodes:
    labelSelector:
      matchLabels: {topology.kubernetes.io/region: eu}
  parameterValues:
    - {name: mirrors, value: ["https://mirror.eu.example.com"]}
---
apiVersion: nodeconfig.dev/v1alpha1
kind: NodeOverridePolicy
metadata: {name: us-mirror}
spec:
  stream: containerd
  targetNodes:
    labelSelector:
      matchLabels: {topology.kubernetes.io/region: us}
  parameterValues:
    - {name: mirrors, value: ["https://mirror.us.example.com"]}
