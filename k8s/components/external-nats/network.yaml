apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-external-nats
  namespace: wakeline
spec:
  podSelector:
    matchLabels: { wakeline/nats: 'true' }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 4222 }, { port: 8222 }]
