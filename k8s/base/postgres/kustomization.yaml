apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [postgres.yaml, network.yaml]
labels:
  - pairs: { app.kubernetes.io/name: postgres }
