apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nats
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: nats }
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ port: 4222 }]
      from:
        - podSelector:
            matchLabels: { wakeline/nats: 'true' }
        - namespaceSelector:
            matchLabels: { wakeline/nats: 'true' }
    # The monitoring port asks for no password.
    - ports: [{ port: 8222 }]
      from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: lifecycle }
    - ports: [{ port: 6222 }]
      from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: nats }
  egress:
    - ports: [{ port: 6222 }]
      to:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: nats }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-nats
spec:
  podSelector:
    matchLabels: { wakeline/nats: 'true' }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 4222 }, { port: 8222 }]
      to:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: nats }
