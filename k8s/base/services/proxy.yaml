apiVersion: apps/v1
kind: Deployment
metadata:
  name: proxy
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: proxy }
  template:
    metadata:
      labels: { app.kubernetes.io/name: proxy }
    spec:
      containers:
        - name: service
          args: [serve, proxy]
          env:
            - { name: WAKELINE_NATS_USER, value: proxy }
            - name: WAKELINE_NATS_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: NATS_WORKER_PASSWORD } }
            - name: WAKELINE_TOKEN
              valueFrom: { secretKeyRef: { name: wakeline, key: WAKELINE_WORKER_TOKEN } }
            - { name: WAKELINE_SECRETS_DIR, value: /etc/wakeline/providers }
          volumeMounts:
            - { name: providers, mountPath: /etc/wakeline/providers, readOnly: true }
      volumes:
        # As files, so that a changed key applies with no restart.
        - name: providers
          secret: { secretName: wakeline-providers, optional: true }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: proxy
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: proxy }
---
apiVersion: v1
kind: Service
metadata:
  name: proxy
spec:
  selector: { app.kubernetes.io/name: proxy }
  ports:
    - { name: http, port: 7420, targetPort: http }
