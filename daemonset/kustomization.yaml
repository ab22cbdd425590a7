# Written by `npm run generate` from src/install.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crds
  - namespace.yaml
  - admission.yaml
  - rbac.yaml
  - quota.yaml
  - controller.yaml
  - agent.yaml
