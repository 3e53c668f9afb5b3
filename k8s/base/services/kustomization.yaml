apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - account.yaml
  - gateway.yaml
  - lifecycle.yaml
  - registry.yaml
  - persistence.yaml
  - network.yaml
patches:
  - path: shared.yaml
    target: { kind: Deployment }
