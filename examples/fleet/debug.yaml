# Debug logging on one node. A target that names a node beats all others until it expires.
# Read from a folder, its time counts from this file's last change. In a cluster it counts from its
# creation, and 30m would be more usual than the hundred years that keep this example alive.
apiVersion: nodeconfig.dev/v1alpha1
kind: NodeFileSet
metadata: {name: containerd-debug}
spec:
  stream: containerd
  ephemeralSelector: {nodeNames: [debug-1], lastDuration: 876000h}
  config:
    files:
      config.toml:
        path: /etc/containerd/config.toml
        data:
          version: 2
          required_plugins: [io.containerd.grpc.v1.cri]
          debug: {level: debug}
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
