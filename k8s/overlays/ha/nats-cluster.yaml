apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  replicas: 3
  template:
    spec:
      # Two on one node would lose the quorum with that node.
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: { app.kubernetes.io/name: nats }
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: nats }
      containers:
        - name: nats
          args: [--config, /etc/nats/cluster.conf]
          env:
            - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - name: NATS_ROUTE_PASSWORD
              valueFrom: { secretKeyRef: { name: wakeline, key: NATS_ROUTE_PASSWORD } }
            # nats-server puts no variable inside a string, so Kubernetes builds these two.
            - { name: NATS_ADVERTISE, value: '"$(POD_NAME).nats-peers:6222"' }
            - name: NATS_ROUTES
              value: >-
                ["nats://route:$(NATS_ROUTE_PASSWORD)@nats-0.nats-peers:6222",
                "nats://route:$(NATS_ROUTE_PASSWORD)@nats-1.nats-peers:6222",
                "nats://route:$(NATS_ROUTE_PASSWORD)@nats-2.nats-peers:6222"]
          ports:
            - { name: routes, containerPort: 6222 }
