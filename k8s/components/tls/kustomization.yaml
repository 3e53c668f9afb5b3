# Makes the included NATS and Postgres take only TLS, with certificates from cert-manager.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [certificates.yaml]
configMapGenerator:
  - name: wakeline
    behavior: merge
    literals:
      - WAKELINE_NATS_URL=tls://nats:4222
      - WAKELINE_NATS_CA_FILE=/etc/wakeline/tls/ca.crt
      - WAKELINE_DATABASE_CA_FILE=/etc/wakeline/tls/ca.crt
  - name: nats
    behavior: merge
    files: [tls.conf, route-tls.conf, reload-on-renewal.sh]
  - name: postgres
    namespace: wakeline
    files: [pg_hba.conf, reload-on-renewal.sh]
    options:
      labels: { app.kubernetes.io/name: postgres }
patches:
  - path: nats.yaml
    target: { kind: StatefulSet, name: nats }
  - path: postgres.yaml
    target: { kind: StatefulSet, name: postgres }
  # A service then waits until its certificate has been issued, where it would fail for the lack of it.
  - target: { kind: Deployment, labelSelector: app.kubernetes.io/component=service }
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: any }
      spec: { template: { spec: { volumes: [{ name: tls, secret: { optional: false } }] } } }
