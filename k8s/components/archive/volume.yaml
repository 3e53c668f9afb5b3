apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: archive
spec:
  # Replicas, and the old and the new pod of an upgrade, may be on different nodes.
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 20Gi }
