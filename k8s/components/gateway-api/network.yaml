# Some controllers run a Gateway's proxy in the Gateway's own namespace, where the network is closed by default.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: public-proxy
  namespace: wakeline
spec:
  podSelector:
    matchLabels: { gateway.networking.k8s.io/gateway-name: public }
  policyTypes: [Ingress, Egress]
  # Each controller has its own ports for listeners and for its control plane.
  ingress: [{}]
  egress:
    - to: [{ namespaceSelector: {} }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: from-public-proxy
  namespace: wakeline
spec:
  podSelector:
    matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [gateway, proxy] }]
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 7420 }]
      from:
        - podSelector:
            matchLabels: { gateway.networking.k8s.io/gateway-name: public }
