# It holds only views, which fill again from the log, so it has no replica and no backup.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  replicas: 1
  serviceName: postgres
  selector:
    matchLabels: { app.kubernetes.io/name: postgres }
  template:
    metadata:
      labels: { app.kubernetes.io/name: postgres }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        # The image's own user.
        runAsUser: 70
        runAsGroup: 70
        fsGroup: 70
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: postgres
          image: postgres:17-alpine
          env:
            - { name: POSTGRES_USER, value: wakeline }
            - name: POSTGRES_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: POSTGRES_PASSWORD } }
            # Postgres must own its folder, and the volume's root is not its own.
            - { name: PGDATA, value: /var/lib/postgresql/data/views }
          ports:
            - { name: postgres, containerPort: 5432 }
          startupProbe:
            exec:
              command: [pg_isready, --host=127.0.0.1, --username=wakeline]
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 360
          readinessProbe:
            exec:
              command: [pg_isready, --host=127.0.0.1, --username=wakeline]
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: { port: postgres }
            periodSeconds: 30
          resources:
            requests: { cpu: 200m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: views, mountPath: /var/lib/postgresql/data }
            - { name: socket, mountPath: /var/run/postgresql }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: socket, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
  volumeClaimTemplates:
    - metadata:
        name: views
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          # The audit trail is a copy of the log, and a rebuild makes a second.
          requests: { storage: 50Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector: { app.kubernetes.io/name: postgres }
  ports:
    - { name: postgres, port: 5432, targetPort: postgres }
