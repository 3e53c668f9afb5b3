apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: acme-solver
  namespace: wakeline
spec:
  podSelector:
    matchLabels: { acme.cert-manager.io/http01-solver: 'true' }
  policyTypes: [Ingress]
  ingress:
    # The answer to a challenge is public, so this names no peer.
    - ports: [{ port: 8089 }]
