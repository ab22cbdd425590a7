# Written by `npm run generate` from src/install.
apiVersion: v2
name: kcc
description: Delivers configuration files to Kubernetes nodes.
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
