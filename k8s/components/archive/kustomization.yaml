# Gives all replicas of lifecycle one volume, to which retention rules archive. See docs/operations/retention.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [volume.yaml]
patches:
  - path: lifecycle.yaml
    target: { kind: Deployment, name: lifecycle }
