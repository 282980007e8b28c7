# muster rehearse --from deploy/examples/rehearse/before.yaml --to deploy/examples/rehearse/after.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 10
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations:
        muster.sim/start-delay: 20s
    spec:
      containers:
        - name: web
          image: nginx:1.28
