# A Pod that asks for more CPUs than any node has.
apiVersion: v1
kind: Pod
metadata:
  name: greedy
spec:
  containers:
    - name: app
      image: reports:1
      resources:
        requests: {cpu: "64"}
