# Publishes the dashboard, the API and the model proxy through an Ingress, with a certificate from cert-manager.
# See docs/operations/ingress.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [ingress.yaml]
components: [../acme-solver]
