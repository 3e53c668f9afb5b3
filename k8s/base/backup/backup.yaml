# The remote copy is the truth. `wakeline backup` refuses a log that doesn't extend what was pulled,
# and nothing is pushed then, so an empty or replaced log never overwrites a good backup.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: backup
spec:
  schedule: '17 * * * *'
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      # A run that hangs would otherwise forbid all later ones.
      activeDeadlineSeconds: 3300
      template:
        metadata:
          labels: { app.kubernetes.io/name: backup, wakeline/nats: 'true', wakeline/remote: 'true' }
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            fsGroup: 65532
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: { type: RuntimeDefault }
          initContainers:
            - name: pull
              image: rclone/rclone:1.73.3
              command:
                - sh
                - -ec
                - |
                  rclone mkdir "${BACKUP_REMOTE:?}"
                  rclone sync "$BACKUP_REMOTE" /cache/copy
                  rm -f /cache/pulled /cache/incomplete
                  if [ -f /cache/copy/manifest.json ]; then touch /cache/pulled; fi
              envFrom:
                - secretRef: { name: wakeline-backup }
              env: &rclone
                - { name: RCLONE_CONFIG, value: /dev/null }
                # Keys for one prefix may neither create the bucket nor ask whether the prefix itself is a file.
                - { name: RCLONE_S3_NO_CHECK_BUCKET, value: 'true' }
                - { name: RCLONE_S3_NO_HEAD_OBJECT, value: 'true' }
              resources: &resources
                requests: { cpu: 100m, memory: 256Mi }
                limits: { memory: 1Gi }
              securityContext: &restricted
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: cache, mountPath: /cache }
            - name: backup
              image: wakeline:0.1.0
              # A run that says what it added has left a whole backup, even if it then fails for a blob that the log lacks.
              command:
                - sh
                - -ec
                - |
                  wakeline backup /cache/copy --wait-ms=600000 > /cache/report || touch /cache/incomplete
                  grep '^Added ' /cache/report
              envFrom:
                - configMapRef: { name: wakeline }
              env:
                - { name: WAKELINE_NATS_USER, value: backup }
                - name: WAKELINE_NATS_PASSWORD
                  valueFrom: { secretKeyRef: { name: wakeline, key: NATS_BACKUP_PASSWORD } }
              resources: *resources
              securityContext: *restricted
              volumeMounts:
                - { name: cache, mountPath: /cache }
                - { name: tls, mountPath: /etc/wakeline/tls, readOnly: true }
          containers:
            - name: push
              image: rclone/rclone:1.73.3
              # The manifest goes last, so that the remote one never names a file that isn't there.
              # Then the files of deleted conversations go, but only from a remote that this run has extended.
              command:
                - sh
                - -ec
                - |
                  rclone copy /cache/copy "$BACKUP_REMOTE" --exclude /manifest.json
                  rclone copy /cache/copy/manifest.json "$BACKUP_REMOTE" --ignore-times
                  if [ -f /cache/pulled ]; then rclone sync /cache/copy "$BACKUP_REMOTE"; fi
                  if [ -f /cache/incomplete ]; then echo 'Pushed, but the log lacks a blob' >&2; exit 1; fi
              envFrom:
                - secretRef: { name: wakeline-backup }
              env: *rclone
              resources: *resources
              securityContext: *restricted
              volumeMounts:
                - { name: cache, mountPath: /cache, readOnly: true }
          volumes:
            - name: cache
              persistentVolumeClaim: { claimName: backup-cache }
            - name: tls
              secret: { secretName: wakeline-tls, optional: true }
---
# It only saves pulling the whole backup each time.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: backup-cache
spec:
  # One pod at a time, so that a run started by hand waits for a scheduled one.
  accessModes: [ReadWriteOncePod]
  resources:
    requests: { storage: 10Gi }
