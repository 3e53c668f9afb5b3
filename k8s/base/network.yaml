# Nothing comes in, and only DNS goes out. Each part's own policies open what it needs.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default-deny
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dns
spec:
  podSelector: {}
  policyTypes: [Egress]
  egress:
    # It names no peer, since a cache on the node is no pod.
    - ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
