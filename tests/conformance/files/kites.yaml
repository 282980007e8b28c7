# A definition with each feature that OpenAPI publishes in a way of its own.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kites.toys.example.com}
spec:
  group: toys.example.com
  scope: Namespaced
  names: {plural: kites, kind: Kite, listKind: KiteBox}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}, scale: {specReplicasPath: .spec.count, statusReplicasPath: .status.count}}
    selectableFields: [{jsonPath: .spec.colour}]
    schema:
      openAPIV3Schema:
        type: object
        description: A kite.
        properties:
          metadata: {type: object, properties: {name: {type: string, maxLength: 20}}}
          spec:
            type: object
            title: T
            externalDocs: {url: "https://example.com"}
            example: {colour: red}
            required: [colour, note]
            x-kubernetes-validations: [{rule: "self.colour != 'x'", message: not x}]
            x-kubernetes-map-type: granular
            oneOf: [{required: [colour]}]
            properties:
              colour: {type: string, enum: [red, blue], default: red, pattern: "^[a-z]+$", minLength: 1}
              count: {type: integer, format: int32, minimum: 0, maximum: 5, exclusiveMaximum: true, multipleOf: 1}
              note: {type: object, nullable: true, properties: {a: {type: string}}}
              size: {x-kubernetes-int-or-string: true}
              size2: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
              size3: {x-kubernetes-int-or-string: true, allOf: [{anyOf: [{type: integer}, {type: string}]}, {pattern: a}]}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: string}}}
              frees: {type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: string}}
              inner: {type: object, x-kubernetes-embedded-resource: true, properties: {spec: {type: object}}}
              inner2: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
              tags: {type: object, additionalProperties: {type: string, nullable: true}, required: [a]}
              any: {type: object, additionalProperties: true, x-kubernetes-embedded-resource: false, nullable: false}
              list: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: object, required: [a], properties: {a: {type: string}}}}
          status: {type: object, properties: {count: {type: integer}}}
  - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, description: Free., x-kubernetes-preserve-unknown-fields: true}}}
  - {name: v3, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
