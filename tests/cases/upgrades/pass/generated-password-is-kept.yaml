# The chart looks up its own Secret, so the upgrade restarts nothing.
# flags: -n shop
{{- $stored := lookup "v1" "Secret" .Release.Namespace "app" }}
{{- $password := dig "data" "password" (randAlphaNum 12 | b64enc) $stored }}
apiVersion: v1
kind: Secret
metadata: {name: app}
data: {password: {{ $password }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata:
      labels: {app: app}
      annotations: {checksum/secret: "{{ sha256sum $password }}"}
    spec:
      containers: [{name: app, image: "app:1"}]
# ---- then ----
{{- $stored := lookup "v1" "Secret" .Release.Namespace "app" }}
{{- $password := dig "data" "password" (randAlphaNum 12 | b64enc) $stored }}
apiVersion: v1
kind: Secret
metadata: {name: app}
data: {password: {{ $password }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata:
      labels: {app: app}
      annotations: {checksum/secret: "{{ sha256sum $password }}"}
    spec:
      containers: [{name: app, image: "app:1"}]
