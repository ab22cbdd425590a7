apiVersion: nodeconfig.dev/v1alpha1
kind: ConfigStream
metadata: {name: sysctl}
spec:
  check:
    command: [/usr/sbin/sysctl, --dry-run, --load, "$(KCC_STAGE)/90-kcc.conf"]
  onChange:
    - exec: {command: [/usr/sbin/sysctl, --load, /etc/sysctl.d/90-kcc.conf]}
  onRemove: [] # there is no file left to load
  rollout:
    verify: [{pod: {}}]
---
apiVersion: nodeconfig.dev/v1alpha1
kind: NodeFileSet
metadata: {name: sysctl-default}
spec:
  stream: sysctl
  config:
    files:
      90-kcc.conf:
        path: /etc/sysctl.d/90-kcc.conf
        format: keyvalue
        data:
          fs.inotify.max_user_watches: 524288
          net.core.somaxconn: 4096
          vm.max_map_count: 262144
---
# The kernel keeps the value of a key that leaves the file, so every target lists the same keys.
apiVersion: nodeconfig.dev/v1alpha1
kind: NodeFileSet
metadata: {name: sysctl-gpu}
spec:
  stream: sysctl
  nodeLabelSelector: pool=gpu
  config:
    files:
      90-kcc.conf:
        path: /etc/sysctl.d/90-kcc.conf
        format: keyvalue
        data:
          fs.inotify.max_user_watches: 524288
          net.core.somaxconn: 4096
          vm.max_map_count: 1048576
