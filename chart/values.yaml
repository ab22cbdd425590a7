# Written by `npm run generate` from src/install.

# The image, built from the Dockerfile.
image: kcc:0.2.0

# Secrets in the namespace, for pulling the image.
imagePullSecrets: []

# Folders on the nodes beneath which a file may have its path.
allowPaths: []

# What the agents may run: signal, http, reboot, systemd, systemd=UNIT, exec or exec=PROGRAM.
allowActions: []

# Existing namespaces in which ConfigBindings work.
bindNamespaces: []

# Existing namespaces whose Secrets files may hold.
secretNamespaces: []

# The key of a taint that a new node loses once its config is loaded.
startupTaint: ""

# Lets the controller start the test pods of rollout.verify.
verifyPods: false

# The Prometheus that the tests of rollout.verify ask.
prometheusUrl: ""

# Lets the controller cordon nodes and evict their pods.
allowDrain: false

# Lets a node's systemd undo a change that its agent can't finish.
rescue: true

# Leaves out Katalyst's two CRDs, for a cluster that has them.
skipKatalystCrds: false

# More flags for the controller.
controllerArgs: []

# More flags for the agents.
agentArgs: []

# The controller's pods.
controller:
  resources:
    requests:
      cpu: 100m
      memory: 192Mi
  tolerations: []
  nodeSelector: {}
  priorityClassName: system-cluster-critical
  podLabels: {}
  podAnnotations: {}

# The agents' pods. A node that they don't run on gets no files.
agent:
  resources:
    requests:
      cpu: 10m
      memory: 96Mi
  tolerations:
    - operator: Exists
  nodeSelector: {}
  priorityClassName: system-node-critical
  podLabels: {}
  podAnnotations: {}

# A PodMonitor for both, which needs the Prometheus Operator's CRDs.
podMonitor:
  enabled: false
  labels: {}
  interval: 30s
