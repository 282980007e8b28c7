# Each revision has a Job of its own, so the template of none changes.
apiVersion: batch/v1
kind: Job
metadata: {name: "migrate-{{ .Release.Revision }}"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: app, image: "app:1"}]
# ---- then ----
apiVersion: batch/v1
kind: Job
metadata: {name: "migrate-{{ .Release.Revision }}"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: app, image: "app:2"}]
