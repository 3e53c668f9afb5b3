apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: worker }
    spec:
      containers:
        - name: service
          args: [serve, worker]
          env:
            - { name: WAKELINE_NATS_USER, value: worker }
            - name: WAKELINE_NATS_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: NATS_WORKER_PASSWORD } }
            - name: WAKELINE_TOKEN
              valueFrom: { secretKeyRef: { name: wakeline, key: WAKELINE_WORKER_TOKEN } }
            - { name: WAKELINE_SECRETS_DIR, value: /etc/wakeline/providers }
            - { name: WAKELINE_PROXY_URL, value: 'http://proxy:7420' }
          volumeMounts:
            - { name: providers, mountPath: /etc/wakeline/providers, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: scratch, emptyDir: {} }
        # As files, so that a changed key applies with no restart.
        - name: providers
          secret: { secretName: wakeline-providers, optional: true }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: worker }
