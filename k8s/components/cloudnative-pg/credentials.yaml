# The operator makes both Secrets, and renews the certificates. This is a patch on each service that reaches Postgres.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: service
          env:
            - name: PGPASSWORD
              valueFrom: { secretKeyRef: { name: views-app, key: password } }
            - { name: WAKELINE_DATABASE_CA_FILE, value: /etc/wakeline/postgres/ca.crt }
          volumeMounts:
            - { name: postgres-ca, mountPath: /etc/wakeline/postgres, readOnly: true }
      volumes:
        - name: postgres-ca
          secret:
            secretName: views-ca
            # The Secret also holds the CA's key.
            items: [{ key: ca.crt, path: ca.crt }]
