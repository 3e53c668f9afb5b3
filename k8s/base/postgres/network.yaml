apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: postgres
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: postgres }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 5432 }]
      from:
        - podSelector:
            matchLabels: { wakeline/postgres: 'true' }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-postgres
spec:
  podSelector:
    matchLabels: { wakeline/postgres: 'true' }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 5432 }]
      to:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: postgres }
