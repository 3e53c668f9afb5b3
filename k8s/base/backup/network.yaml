apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-remote
spec:
  podSelector:
    matchLabels: { wakeline/remote: 'true' }
  policyTypes: [Egress]
  egress:
    # Object stores and SFTP.
    - ports: [{ port: 443 }, { port: 22 }]
