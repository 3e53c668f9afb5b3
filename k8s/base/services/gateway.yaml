apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: gateway }
  template:
    metadata:
      labels: { app.kubernetes.io/name: gateway }
    spec:
      containers:
        - name: service
          args: [serve, gateway]
          env:
            - { name: WAKELINE_NATS_USER, value: gateway }
            - name: WAKELINE_NATS_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: NATS_GATEWAY_PASSWORD } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: gateway }
---
apiVersion: v1
kind: Service
metadata:
  name: wakeline
spec:
  selector: { app.kubernetes.io/name: gateway }
  ports:
    - { name: http, port: 7420, targetPort: http }
