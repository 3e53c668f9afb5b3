apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [nats.yaml, network.yaml]
labels:
  - pairs: { app.kubernetes.io/name: nats }
configMapGenerator:
  - name: nats
    files: [nats.conf, tls.conf, users.conf, stuck.sh]
