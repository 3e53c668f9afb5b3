apiVersion: apps/v1
kind: Deployment
metadata:
  name: registry
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: registry }
  template:
    metadata:
      labels: { app.kubernetes.io/name: registry, wakeline/postgres: 'true' }
    spec:
      containers:
        - name: service
          args: [serve, registry]
          env:
            - { name: WAKELINE_NATS_USER, value: registry }
            - name: WAKELINE_NATS_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: NATS_REGISTRY_PASSWORD } }
            - name: PGPASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: POSTGRES_PASSWORD } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: registry
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: registry }
