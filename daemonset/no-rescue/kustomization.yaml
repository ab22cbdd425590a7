# Written by `npm run generate` from src/install.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: DaemonSet
      name: kcc-agent
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --no-rescue
