# Pods that take time to start and stop, so that a rollout can be watched:
#   kubectl set image deployment/shop shop=shop:2 && kubectl get replicasets -w
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 6
  selector:
    matchLabels: {app: shop}
  strategy:
    rollingUpdate: {maxSurge: 2, maxUnavailable: 0}
  template:
    metadata:
      labels: {app: shop}
      annotations:
        muster.sim/start-delay: 3s
        muster.sim/stop-delay: 2s
    spec:
      containers:
        - name: shop
          image: shop:1
