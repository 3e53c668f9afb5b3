apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: self-signed
  namespace: wakeline
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: wakeline-ca
  namespace: wakeline
spec:
  issuerRef: { name: self-signed }
  secretName: wakeline-ca
  isCA: true
  commonName: Wakeline CA
  duration: 87600h
  # With a new key, clients and servers would distrust each other until all their certificates were renewed.
  privateKey: { algorithm: ECDSA, rotationPolicy: Never }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: wakeline-ca
  namespace: wakeline
spec:
  ca: { secretName: wakeline-ca }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: nats
  namespace: wakeline
  labels: { app.kubernetes.io/name: nats }
spec:
  issuerRef: { name: wakeline-ca }
  secretName: nats-tls
  commonName: nats
  dnsNames:
    - nats
    - nats.wakeline
    - nats.wakeline.svc
    - nats.wakeline.svc.cluster.local
    - nats-0.nats-peers
    - nats-1.nats-peers
    - nats-2.nats-peers
  # A node is the client of the routes that it opens.
  usages: [digital signature, server auth, client auth]
  privateKey: { algorithm: ECDSA, rotationPolicy: Always }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: postgres
  namespace: wakeline
  labels: { app.kubernetes.io/name: postgres }
spec:
  issuerRef: { name: wakeline-ca }
  secretName: postgres-tls
  commonName: postgres
  dnsNames: [postgres, postgres.wakeline, postgres.wakeline.svc, postgres.wakeline.svc.cluster.local]
  usages: [digital signature, server auth]
  privateKey: { algorithm: ECDSA, rotationPolicy: Always }
---
# Every service and Job mounts this Secret. They use only its ca.crt, which they get here without the CA's key.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: wakeline
  namespace: wakeline
spec:
  issuerRef: { name: wakeline-ca }
  secretName: wakeline-tls
  commonName: wakeline
  usages: [digital signature, client auth]
  privateKey: { algorithm: ECDSA, rotationPolicy: Always }
