apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: wakeline
resources:
  - namespace.yaml
  - network.yaml
  - nats
  - postgres
  - services
  - backup
  - example-agent.yaml
configMapGenerator:
  - name: wakeline
    envs: [settings.env]
