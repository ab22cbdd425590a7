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
