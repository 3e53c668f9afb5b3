apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: services
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: service }
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ port: 7420 }]
      from:
        - namespaceSelector:
            matchLabels: { wakeline/metrics: 'true' }
  egress:
    # The issuer's keys. A policy can't select the API server, whose address differs in each cluster.
    - ports: [{ port: 443 }, { port: 6443 }]
    # A collector of traces.
    - ports: [{ port: 4317 }, { port: 4318 }]
      to:
        - namespaceSelector: {}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: gateway }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 7420 }]
      from:
        - podSelector:
            matchLabels: { wakeline/gateway: 'true' }
        - namespaceSelector:
            matchLabels: { wakeline/gateway: 'true' }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-gateway
spec:
  podSelector:
    matchLabels: { wakeline/gateway: 'true' }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 7420 }]
      to:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: gateway }
        - podSelector:
            matchLabels: { app.kubernetes.io/name: proxy }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: proxy
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: proxy }
  policyTypes: [Ingress]
  ingress:
    # Whoever may reach the gateway may reach the model proxy. So may workers, for `run.proxy()`.
    - ports: [{ port: 7420 }]
      from:
        - podSelector:
            matchLabels: { wakeline/gateway: 'true' }
        - namespaceSelector:
            matchLabels: { wakeline/gateway: 'true' }
        - podSelector:
            matchLabels: { app.kubernetes.io/name: worker }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: worker-to-proxy
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: worker }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 7420 }]
      to:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: proxy }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-providers
spec:
  podSelector:
    matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [worker, proxy] }]
  policyTypes: [Egress]
  egress:
    # Hosted providers, and AWS's STS for web identity. Add the port of HTTPS_PROXY here if you have one.
    - ports: [{ port: 443 }]
    # A model server in the cluster, on the usual ports of vLLM, llama.cpp and Ollama.
    - ports: [{ port: 8000 }, { port: 8080 }, { port: 11434 }]
      to:
        - namespaceSelector:
            matchLabels: { wakeline/models: 'true' }
