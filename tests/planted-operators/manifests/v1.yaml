apiVersion: example.com/v1
kind: Database
metadata: {name: orders, namespace: shop}
spec:
  version: "16"
  port: 5432
  settings: {CONNECTIONS: "100", LOG_QUERIES: "on"}
