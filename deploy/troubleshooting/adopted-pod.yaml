# A Pod of nobody's, and then a ReplicaSet whose selector happens to match it.
apiVersion: v1
kind: Pod
metadata:
  name: stranger
  labels: {app: cache}
spec:
  containers:
    - {name: shell, image: "busybox:1.36"}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: cache
spec:
  replicas: 2
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
    spec:
      containers:
        - {name: redis, image: "redis:7"}
