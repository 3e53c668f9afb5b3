apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - account.yaml
  - gateway.yaml
  - lifecycle.yaml
  - registry.yaml
  - persistence.yaml
  - worker.yaml
  - proxy.yaml
  - network.yaml
patches:
  - path: shared.yaml
    target: { kind: Deployment }
  # Its turns get WAKELINE_TURN_GRACE_MS on top.
  - target: { kind: Deployment, name: worker }
    patch: |
      - { op: replace, path: /spec/template/spec/terminationGracePeriodSeconds, value: 40 }
  # Its calls get WAKELINE_PROXY_GRACE_MS on top.
  - target: { kind: Deployment, name: proxy }
    patch: |
      - { op: replace, path: /spec/template/spec/terminationGracePeriodSeconds, value: 90 }
