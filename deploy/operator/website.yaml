apiVersion: example.com/v1
kind: Website
metadata:
  name: shop
spec:
  image: nginx:1.27
  replicas: 2
