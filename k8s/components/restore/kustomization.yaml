# Fills an empty log from the remote backup. Meanwhile the services write nothing, and no backup runs.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [restore.yaml]
configMapGenerator:
  - name: wakeline
    behavior: merge
    literals: [WAKELINE_AWAIT_RESTORE=true]
patches:
  - target: { kind: CronJob, name: backup }
    patch: |
      - { op: add, path: /spec/suspend, value: true }
