# It has a new version, no port, one setting changed and one removed.
apiVersion: example.com/v1
kind: Database
metadata: {name: orders, namespace: shop}
spec:
  version: "17"
  settings: {CONNECTIONS: "200"}
