# The stream: how to test, load and probe a new config. It moves a tenth of the nodes at a time.
# docs/recipes.md explains the settings, and lists the flags that the install needs.
apiVersion: nodeconfig.dev/v1alpha1
kind: ConfigStream
metadata: {name: containerd}
spec:
  check:
    command: [containerd, --config, "$(KCC_STAGE)/config.toml", config, dump]
  onChange:
    - systemd: {unit: containerd, action: restart}
  health:
    systemd: {unit: containerd}
    stableFor: 5s
  rollout:
    verify: [{pod: {}}] # a pod must start on each changed node
---
# No selector: this is for every node that no other target wins.
apiVersion: nodeconfig.dev/v1alpha1
kind: NodeFileSet
metadata: {name: containerd-default}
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
              containerd:
                default_runtime_name: runc
                runtimes:
                  runc:
                    runtime_type: io.containerd.runc.v2
                    options: {SystemdCgroup: true}
---
# A selector beats the default. Targets aren't merged, so this is the whole file.
apiVersion: nodeconfig.dev/v1alpha1
kind: NodeFileSet
metadata: {name: containerd-gpu}
spec:
  stream: containerd
  nodeLabelSelector: pool=gpu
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
              containerd:
                default_runtime_name: nvidia
                runtimes:
                  nvidia:
                    runtime_type: io.containerd.runc.v2
                    options: {BinaryName: /usr/bin/nvidia-container-runtime, SystemdCgroup: true}
---
# A policy changes one field of whichever target wins, on the nodes that it selects.
apiVersion: nodeconfig.dev/v1alpha1
kind: NodeOverridePolicy
metadata: {name: eu-mirror}
spec:
  stream: containerd
  targetNodes:
    labelSelector:
      matchLabels: {topology.kubernetes.io/region: eu}
  overriders:
    imageOverrider:
      - component: Registry
        operator: replace
        value: mirror.eu.example.com
        predicate: {path: /files/config.toml/data/plugins/io.containerd.grpc.v1.cri/sandbox_image}
