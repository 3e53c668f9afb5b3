apiVersion: apps/v1
kind: Deployment
metadata:
  name: lifecycle
spec:
  template:
    spec:
      containers:
        - name: service
          env:
            - { name: WAKELINE_ARCHIVE_DIR, value: /archive }
          volumeMounts:
            - { name: archive, mountPath: /archive }
      volumes:
        - name: archive
          persistentVolumeClaim: { claimName: archive }
