apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: views
  namespace: wakeline
spec:
  # The instances have this label, and so do the Jobs that make them.
  podSelector:
    matchLabels: { cnpg.io/cluster: views }
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ port: 5432 }]
      from:
        - podSelector:
            matchLabels: { wakeline/postgres: 'true' }
    # The instances replicate on 5432, and report their status on 8000.
    - ports: [{ port: 5432 }, { port: 8000 }]
      from:
        - podSelector:
            matchLabels: { cnpg.io/cluster: views }
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: cnpg-system }
          podSelector:
            matchLabels: { app.kubernetes.io/name: cloudnative-pg }
    - ports: [{ port: 9187 }]
      from:
        - namespaceSelector:
            matchLabels: { wakeline/metrics: 'true' }
  egress:
    - ports: [{ port: 5432 }, { port: 8000 }]
      to:
        - podSelector:
            matchLabels: { cnpg.io/cluster: views }
    # Each instance watches its Cluster. A policy can't select the API server, whose address differs in each cluster.
    - ports: [{ port: 443 }, { port: 6443 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-views
  namespace: wakeline
spec:
  podSelector:
    matchLabels: { wakeline/postgres: 'true' }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 5432 }]
      to:
        - podSelector:
            matchLabels: { cnpg.io/cluster: views }
