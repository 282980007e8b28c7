# A container that fails two seconds after each start.
apiVersion: v1
kind: Pod
metadata:
  name: crasher
  annotations:
    muster.sim/run-for: 2s
    muster.sim/exit-code: "1"
spec:
  containers:
    - name: app
      image: worker:1
