apiVersion: apps/v1
kind: Deployment
metadata:
  name: persistence
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: persistence }
  template:
    metadata:
      labels: { app.kubernetes.io/name: persistence, wakeline/postgres: 'true' }
    spec:
      containers:
        - name: service
          args: [serve, persistence]
          env:
            - { name: WAKELINE_NATS_USER, value: persistence }
            - name: WAKELINE_NATS_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: NATS_PERSISTENCE_PASSWORD } }
            - name: PGPASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: POSTGRES_PASSWORD } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: persistence
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: persistence }
