# A bare ReplicaSet with a set-based selector. It adopts any Pod without a controller that matches, and lets go of a Pod
# that stops matching:
#   kubectl label pod NAME tier=debug --overwrite
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: cache
  annotations:
    muster.sim/scale-down: oldest-first
spec:
  replicas: 2
  selector:
    matchLabels: {app: cache}
    matchExpressions:
      - {key: tier, operator: In, values: [hot, warm]}
      - {key: canary, operator: DoesNotExist}
  template:
    metadata:
      labels: {app: cache, tier: hot}
    spec:
      containers:
        - name: cache
          image: redis:7
