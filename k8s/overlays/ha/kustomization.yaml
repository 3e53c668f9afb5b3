# Three NATS nodes, and two or more replicas of each service. It needs three Kubernetes nodes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: wakeline
resources:
  - ../../base
  - autoscaling.yaml
  - nats-budget.yaml
# The gateway and lifecycle get theirs from their autoscalers, which a count here would undo at each apply.
replicas:
  - { name: registry, count: 2 }
  - { name: persistence, count: 2 }
  - { name: worker, count: 2 }
  - { name: proxy, count: 2 }
patches:
  - path: nats-cluster.yaml
configMapGenerator:
  - name: wakeline
    behavior: merge
    literals: [WAKELINE_LOG_REPLICAS=3]
  - name: nats
    behavior: merge
    files: [cluster.conf, route-tls.conf]
