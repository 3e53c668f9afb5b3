apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  # Some controllers name a Service and a Deployment after it, so it can't be called "wakeline" or "gateway".
  name: public
  namespace: wakeline
  annotations:
    cert-manager.io/cluster-issuer: letsencrypt
spec:
  gatewayClassName: example
  listeners:
    - name: https
      protocol: HTTPS
      port: 443
      hostname: wakeline.example.com
      tls:
        mode: Terminate
        certificateRefs: [{ name: wakeline-public-tls }]
    - name: http
      protocol: HTTP
      port: 80
      hostname: wakeline.example.com
