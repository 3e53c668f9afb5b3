# Replaces the included Postgres with three instances under the CloudNativePG operator, which fails over between them.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [cluster.yaml, network.yaml]
configMapGenerator:
  - name: wakeline
    behavior: merge
    literals: ['WAKELINE_DATABASE_URL=postgres://wakeline@views-rw:5432/wakeline']
patches:
  - target: { labelSelector: app.kubernetes.io/name=postgres }
    patch: |
      { $patch: delete, apiVersion: v1, kind: Any, metadata: { name: any } }
  - path: credentials.yaml
    target: { kind: Deployment, name: registry|persistence }
