apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: wakeline
  namespace: wakeline
spec:
  parentRefs: [{ name: public, sectionName: https }]
  rules:
    # There is no prefix for "/", since /metrics and /health/ ask for no token.
    - matches:
        - path: { type: Exact, value: / }
        - path: { type: PathPrefix, value: /assets }
        - path: { type: Exact, value: /sign-in.json }
        - path: { type: Exact, value: /openapi.json }
        - path: { type: PathPrefix, value: /v1 }
      backendRefs: [{ name: wakeline, port: 7420 }]
      # Event streams and exports would outlast any limit.
      timeouts: { request: 0s }
    - matches:
        - path: { type: PathPrefix, value: /proxy }
      backendRefs: [{ name: proxy, port: 7420 }]
      # A model can think and write for many minutes.
      timeouts: { request: 0s }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: to-https
  namespace: wakeline
spec:
  parentRefs: [{ name: public, sectionName: http }]
  rules:
    - filters:
        - type: RequestRedirect
          requestRedirect: { scheme: https, statusCode: 301 }
