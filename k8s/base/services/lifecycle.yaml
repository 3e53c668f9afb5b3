apiVersion: apps/v1
kind: Deployment
metadata:
  name: lifecycle
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: lifecycle }
  template:
    metadata:
      labels: { app.kubernetes.io/name: lifecycle }
    spec:
      containers:
        - name: service
          args: [serve, lifecycle]
          env:
            - { name: WAKELINE_NATS_USER, value: lifecycle }
            - name: WAKELINE_NATS_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: NATS_LIFECYCLE_PASSWORD } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lifecycle
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: lifecycle }
