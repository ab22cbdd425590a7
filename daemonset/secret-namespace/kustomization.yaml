# Written by `npm run generate` from src/install.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - target:
      kind: Deployment
      name: kcc-controller
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --secret-namespace=node-secrets
