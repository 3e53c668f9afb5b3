apiVersion: batch/v1
kind: Job
metadata:
  name: restore
  namespace: wakeline
spec:
  # A restore that was interrupted goes on where it stopped.
  backoffLimit: 8
  template:
    metadata:
      labels: { app.kubernetes.io/name: restore, wakeline/nats: 'true', wakeline/remote: 'true' }
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        - name: pull
          image: rclone/rclone:1.73.3
          command: [sh, -ec, 'rclone copy "${BACKUP_REMOTE:?}" /scratch/copy']
          envFrom:
            - secretRef: { name: wakeline-backup }
          env:
            - { name: RCLONE_CONFIG, value: /dev/null }
            # Keys for one prefix may not ask whether the prefix itself is a file.
            - { name: RCLONE_S3_NO_HEAD_OBJECT, value: 'true' }
          resources: &resources
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: scratch, mountPath: /scratch }
      containers:
        - name: restore
          image: wakeline:0.1.0
          args: [restore, /scratch/copy, --wait-ms=1800000]
          envFrom:
            - configMapRef: { name: wakeline }
          env:
            - { name: WAKELINE_NATS_USER, value: lifecycle }
            - name: WAKELINE_NATS_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: NATS_LIFECYCLE_PASSWORD } }
          resources: *resources
          securityContext: *restricted
          volumeMounts:
            - { name: scratch, mountPath: /scratch, readOnly: true }
            - { name: tls, mountPath: /etc/wakeline/tls, readOnly: true }
      volumes:
        - { name: scratch, emptyDir: {} }
        - name: tls
          secret: { secretName: wakeline-tls, optional: true }
