# An image whose name contains "not-real" cannot be pulled.
apiVersion: v1
kind: Pod
metadata:
  name: typo
spec:
  containers:
    - name: app
      image: nginx:not-real
