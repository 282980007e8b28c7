apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: websites.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Website, plural: websites, singular: website, shortNames: [site]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Ready, type: integer, jsonPath: .status.readyReplicas}
        - {name: Image, type: string, jsonPath: .spec.image}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [image]
              properties:
                image: {type: string, minLength: 1}
                replicas: {type: integer, format: int32, minimum: 0, default: 1}
            status:
              type: object
              properties:
                phase: {type: string, enum: [Progressing, Ready, Failed]}
                readyReplicas: {type: integer, format: int32}
                observedGeneration: {type: integer, format: int64}
