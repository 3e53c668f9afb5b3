# Lets a proxy reach the pod that cert-manager starts in this namespace to answer an HTTP-01 challenge.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [network.yaml]
