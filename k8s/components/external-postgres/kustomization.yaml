# Leaves out the included Postgres. Name yours in WAKELINE_DATABASE_URL.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [network.yaml]
patches:
  - target: { labelSelector: app.kubernetes.io/name=postgres }
    patch: |
      { $patch: delete, apiVersion: v1, kind: Any, metadata: { name: any } }
