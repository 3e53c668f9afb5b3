apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-external-postgres
  namespace: wakeline
spec:
  podSelector:
    matchLabels: { wakeline/postgres: 'true' }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 5432 }]
