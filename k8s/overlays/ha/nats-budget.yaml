apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nats
  labels: { app.kubernetes.io/name: nats }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: nats }
