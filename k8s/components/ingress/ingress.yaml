apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: wakeline
  namespace: wakeline
  annotations:
    cert-manager.io/cluster-issuer: letsencrypt
    # The model proxy takes bodies of up to 32 MiB. The two controllers that are built on NGINX stop at 1 MiB unless told.
    nginx.ingress.kubernetes.io/proxy-body-size: 32m
    nginx.org/client-max-body-size: 32m
    # A model's reply must reach its client as it is written.
    nginx.ingress.kubernetes.io/proxy-buffering: 'off'
    nginx.org/proxy-buffering: 'false'
    # A model can think for many minutes before it answers, and these controllers wait for 60 s unless told.
    nginx.ingress.kubernetes.io/proxy-read-timeout: '3600'
    nginx.org/proxy-read-timeout: 3600s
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
          - path: /proxy
            pathType: Prefix
            backend: { service: { name: proxy, port: { name: http } } }
