# A view has one writer however many replicas it has, so the registry and persistence are not scaled on CPU.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gateway
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: gateway }
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        # A Node process can use about one core.
        target: { type: AverageValue, averageValue: 600m }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: lifecycle
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: lifecycle }
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        # A Node process can use about one core.
        target: { type: AverageValue, averageValue: 600m }
