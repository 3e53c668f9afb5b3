# Each pod is one agent, named after the pod. A rule in settings.env lets its token act as that agent alone.
# A new pod is a new agent, and a restarted container sees its pod's lock, so no successor here waits for an operator.
# With a fixed --id or in a StatefulSet, add --when-cut-off=freeze, or a pod that replaces a lost one will wait.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: example-agent
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: example-agent
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: example-agent }
  template:
    metadata:
      labels: { app.kubernetes.io/name: example-agent, wakeline/gateway: 'true' }
    spec:
      serviceAccountName: example-agent
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: agent
          image: wakeline:0.1.0
          # A `command` would take the place of the image's init process.
          args:
            - exec
            - --name=example-agent
            - --ephemeral
            - --restart=on-failure
            - --probe-host=0.0.0.0
            - --probe-port=8081
            - --
            - sh
            - -c
            - while date; do sleep 60; done
          env:
            # The id is made from this. The pod's own host name may be cut short.
            - { name: HOSTNAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: WAKELINE_URL, value: 'http://wakeline.wakeline:7420' }
            # With --proxy among the args, the program's model calls go to this address.
            - { name: WAKELINE_PROXY_URL, value: 'http://proxy.wakeline:7420' }
            - { name: WAKELINE_TOKEN_FILE, value: /var/run/wakeline/token }
          ports:
            - { name: probes, containerPort: 8081 }
          startupProbe:
            httpGet: { path: /health/live, port: probes }
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /health/live, port: probes }
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /health/ready, port: probes }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 10m, memory: 96Mi }
            limits: { memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: token, mountPath: /var/run/wakeline, readOnly: true }
      volumes:
        - name: token
          projected:
            sources:
              - serviceAccountToken: { path: token, audience: wakeline, expirationSeconds: 3600 }
