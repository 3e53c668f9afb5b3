# What the services have in common, as a patch on each.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
  labels: { app.kubernetes.io/component: service }
spec:
  # It is longer than the startup probe allows, since a new pod may also wait for NATS and fill a view.
  progressDeadlineSeconds: 1800
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app.kubernetes.io/component: service, wakeline/nats: 'true' }
      annotations: { prometheus.io/scrape: 'true', prometheus.io/port: '7420' }
    spec:
      serviceAccountName: wakeline
      automountServiceAccountToken: false
      # The Service named wakeline would set WAKELINE_PORT to a URL.
      enableServiceLinks: false
      # A service needs up to WAKELINE_DRAIN_MS and 20 s more.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: service }
          matchLabelKeys: [app.kubernetes.io/name, pod-template-hash]
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: service }
          matchLabelKeys: [app.kubernetes.io/name, pod-template-hash]
      containers:
        - name: service
          image: wakeline:0.1.0
          envFrom:
            - configMapRef: { name: wakeline }
          env:
            - name: WAKELINE_ADMIN_TOKEN_SHA256
              valueFrom: { secretKeyRef: { name: wakeline, key: WAKELINE_ADMIN_TOKEN_SHA256 } }
            - name: WAKELINE_WORKER_TOKEN_SHA256
              valueFrom: { secretKeyRef: { name: wakeline, key: WAKELINE_WORKER_TOKEN_SHA256 } }
          ports:
            - { name: http, containerPort: 7420 }
          # The probes leave time for a pod that gets only a tenth of a core.
          startupProbe:
            httpGet: { path: /health/live, port: http }
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 300
          readinessProbe:
            httpGet: { path: /health/ready, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /health/live, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: kubernetes, mountPath: /var/run/kubernetes, readOnly: true }
            - { name: tls, mountPath: /etc/wakeline/tls, readOnly: true }
      volumes:
        - name: kubernetes
          projected:
            sources:
              - serviceAccountToken: { path: token }
              - configMap: { name: kube-root-ca.crt }
        - name: tls
          secret: { secretName: wakeline-tls, optional: true }
