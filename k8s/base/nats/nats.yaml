apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  replicas: 1
  serviceName: nats-peers
  # A node of a cluster is not ready until it has a quorum, so none may wait for another.
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: nats }
  template:
    metadata:
      labels: { app.kubernetes.io/name: nats }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: nats
          image: nats:2.15.1-alpine
          command: [nats-server]
          args: [--config, /etc/nats/nats.conf]
          env:
            # Go doesn't see the container's memory limit.
            - { name: GOMEMLIMIT, value: 1600MiB }
            - name: NATS_LIFECYCLE_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: NATS_LIFECYCLE_PASSWORD } }
            - name: NATS_REGISTRY_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: NATS_REGISTRY_PASSWORD } }
            - name: NATS_PERSISTENCE_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: NATS_PERSISTENCE_PASSWORD } }
            - name: NATS_GATEWAY_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: NATS_GATEWAY_PASSWORD } }
            - name: NATS_WORKER_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: NATS_WORKER_PASSWORD } }
            - name: NATS_BACKUP_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: NATS_BACKUP_PASSWORD } }
            - name: NATS_CLIENT_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: NATS_CLIENT_PASSWORD } }
          ports:
            - { name: client, containerPort: 4222 }
            - { name: monitor, containerPort: 8222 }
          # It passes once every stream is current, so a rolling update never has two nodes behind.
          startupProbe:
            httpGet: { path: /healthz, port: monitor }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 360
          readinessProbe:
            httpGet: { path: '/healthz?js-server-only=true', port: monitor }
            timeoutSeconds: 5
          livenessProbe:
            exec:
              command:
                - sh
                - -c
                - wget -q -O /dev/null 'http://127.0.0.1:8222/healthz?js-enabled-only=true' && ! sh /etc/nats/stuck.sh
            periodSeconds: 30
            timeoutSeconds: 5
          resources:
            requests: { cpu: 200m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/nats, readOnly: true }
            - { name: log, mountPath: /data }
      volumes:
        - name: config
          configMap: { name: nats }
  volumeClaimTemplates:
    - metadata:
        name: log
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  selector: { app.kubernetes.io/name: nats }
  ports:
    - { name: client, port: 4222, targetPort: client }
    - { name: monitor, port: 8222, targetPort: monitor }
---
apiVersion: v1
kind: Service
metadata:
  name: nats-peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: nats }
  ports:
    - { name: routes, port: 6222 }
