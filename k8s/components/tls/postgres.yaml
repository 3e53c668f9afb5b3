apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  template:
    spec:
      containers:
        - name: postgres
          command: [sh, /etc/postgres/reload-on-renewal.sh, /etc/tls/tls.crt, docker-entrypoint.sh]
          args:
            - postgres
            - --ssl=on
            - --ssl_cert_file=/etc/tls/tls.crt
            - --ssl_key_file=/etc/tls/tls.key
            - --hba_file=/etc/postgres/pg_hba.conf
          volumeMounts:
            - { name: config, mountPath: /etc/postgres, readOnly: true }
            - { name: tls, mountPath: /etc/tls, readOnly: true }
      volumes:
        - name: config
          configMap: { name: postgres }
        - name: tls
          # This is 0440. Postgres refuses a key that others than its owner and its group can read.
          secret: { secretName: postgres-tls, defaultMode: 288 }
