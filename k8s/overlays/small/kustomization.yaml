# One of everything, with requests that fit on one small node.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: wakeline
resources: [../../base]
patches:
  - target: { kind: Deployment, labelSelector: app.kubernetes.io/component=service }
    patch: |
      - { op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 50m }
