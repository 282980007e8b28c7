# A Deployment whose Pods never pass their readiness probe.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
spec:
  replicas: 2
  progressDeadlineSeconds: 10
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
      annotations:
        muster.sim/ready: "false"
    spec:
      containers:
        - name: app
          image: checkout:2
          readinessProbe:
            httpGet: {path: /healthz, port: 8080}
