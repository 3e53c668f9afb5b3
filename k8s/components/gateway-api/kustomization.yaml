# Publishes the dashboard, the API and the model proxy through the Gateway API, with a certificate from cert-manager.
# See docs/operations/ingress.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [gateway.yaml, routes.yaml, network.yaml]
components: [../acme-solver]
