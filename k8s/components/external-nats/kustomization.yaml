# Leaves out the included NATS. Name yours in WAKELINE_NATS_URL.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [network.yaml]
patches:
  - target: { labelSelector: app.kubernetes.io/name=nats }
    patch: |
      { $patch: delete, apiVersion: v1, kind: Any, metadata: { name: any } }
configMapGenerator:
  - name: wakeline
    behavior: merge
    literals: [WAKELINE_NATS_MONITOR_URL=]
