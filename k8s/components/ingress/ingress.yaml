apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: wakeline
  namespace: wakeline
  annotations:
    cert-manager.io/cluster-issuer: letsencrypt
    # The gateway takes bodies of up to 16 MiB. The two controllers that are built on NGINX stop at 1 MiB unless told.
    nginx.ingress.kubernetes.io/proxy-body-size: 16m
    nginx.org/client-max-body-size: 16m
spec:
  tls:
    - hosts: [wakeline.example.com]
      secretName: wakeline-public-tls
  rules:
    - host: wakeline.example.com
      http:
        # There is no prefix for "/", since /metrics and /health/ ask for no token.
        paths:
          - path: /
            pathType: Exact
            backend: { service: { name: wakeline, port: { name: http } } }
          - path: /assets
            pathType: Prefix
            backend: { service: { name: wakeline, port: { name: http } } }
          - path: /sign-in.json
            pathType: Exact
            backend: { service: { name: wakeline, port: { name: http } } }
          - path: /openapi.json
            pathType: Exact
            backend: { service: { name: wakeline, port: { name: http } } }
          - path: /v1
            pathType: Prefix
            backend: { service: { name: wakeline, port: { name: http } } }
