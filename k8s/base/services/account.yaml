# It has no role. Its token only fetches the keys that sign agents' tokens, as any service account may.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: wakeline
