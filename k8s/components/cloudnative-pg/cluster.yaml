# It holds only views, which fill again from the log. So it has no backup, and a failover may lose its last commits.
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: views
  namespace: wakeline
spec:
  instances: 3
  # An update moves the primary to an updated instance, and does not restart it in place.
  primaryUpdateMethod: switchover
  bootstrap:
    initdb: { database: wakeline, owner: wakeline }
  postgresql:
    pg_hba: [hostnossl all all all reject]
  affinity:
    topologyKey: kubernetes.io/hostname
    podAntiAffinityType: required
  resources:
    requests: { cpu: 200m, memory: 512Mi }
    limits: { memory: 2Gi }
  storage:
    # The audit trail is a copy of the log, and a rebuild makes a second.
    size: 50Gi
