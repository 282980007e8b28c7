# Two Pods that get no further than ContainerCreating: one has no network, and one mounts a missing ConfigMap.
apiVersion: v1
kind: Pod
metadata:
  name: offline
  annotations:
    muster.sim/sandbox-error: network plugin is not ready
spec:
  containers:
    - name: app
      image: api:1
---
apiVersion: v1
kind: Pod
metadata:
  name: unmounted
spec:
  containers:
    - name: app
      image: api:1
      volumeMounts:
        - {name: settings, mountPath: /etc/api}
  volumes:
    - name: settings
      configMap: {name: api-settings}
