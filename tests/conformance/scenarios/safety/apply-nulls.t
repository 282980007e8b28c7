# Server-side apply does not prune a custom resource's nulls, whether they were sent or are left of an emptied field.
$ kubectl apply -f - <<EOF
> apiVersion: apiextensions.k8s.io/v1
> kind: CustomResourceDefinition
> metadata: {name: plans.example.com}
> spec:
>   group: example.com
>   scope: Namespaced
>   names: {kind: Plan, plural: plans}
>   versions:
>     - name: v1
>       served: true
>       storage: true
>       subresources: {status: {}}
>       schema:
>         openAPIV3Schema:
>           type: object
>           properties:
>             status: {type: object, properties: {phase: {type: string}}}
>             spec:
>               type: object
>               properties:
>                 size: {type: integer}
>                 name: {type: string}
>                 labels: {type: object, additionalProperties: {type: string}}
>                 tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
>                 args: {type: array, items: {type: string}}
>                 nullable: {type: object, nullable: true, properties: {a: {type: string}}}
>                 nested: {type: object, properties: {inner: {type: object, properties: {a: {type: string}}}}}
>                 filled: {type: object, properties: {inner: {type: object, default: {a: d}, properties: {a: {type: string}}}}}
>                 free: {type: object, x-kubernetes-preserve-unknown-fields: true}
>                 untyped: {x-kubernetes-preserve-unknown-fields: true}
> EOF
> kubectl wait crd/plans.example.com --for=condition=Established --timeout=30s
> cat > apply <<'EOF'
> name=$1; shift
> for spec in "$@"; do
>   echo "{apiVersion: example.com/v1, kind: Plan, metadata: {name: $name}, spec: $spec}" |
>     kubectl apply --server-side -f - -o jsonpath='{.spec}{"\n"}'
> done
> EOF
  customresourcedefinition.apiextensions.k8s.io/plans.example.com created
  customresourcedefinition.apiextensions.k8s.io/plans.example.com condition met
$ sh apply spec '{size: 1}' '{}'
  {"size":1}
  The Plan "spec" is invalid: spec: Invalid value: "null": spec in body must be of type object: "null"
  [1]
$ sh apply map '{size: 1, labels: {a: b}}' '{size: 1, labels: {}}' '{size: 1}'
  {"labels":{"a":"b"},"size":1}
  The Plan "map" is invalid: spec.labels: Invalid value: "null": spec.labels in body must be of type object: "null"
  {"size":1}
$ sh apply set '{size: 1, tags: [a]}' '{size: 1, tags: []}' '{size: 1}'
  {"size":1,"tags":["a"]}
  {"size":1}
  {"size":1}
$ sh apply atomic '{size: 1, args: [a]}' '{size: 1, args: []}' '{size: 1}'
  {"args":["a"],"size":1}
  {"args":[],"size":1}
  {"size":1}
$ sh apply nullable '{size: 1, nullable: {a: b}}' '{size: 1, nullable: {}}' '{size: 1}'
  {"nullable":{"a":"b"},"size":1}
  {"nullable":null,"size":1}
  {"size":1}
$ sh apply nested '{size: 1, nested: {inner: {a: b}}}' '{size: 1, nested: {}}' '{size: 1}'
  {"nested":{"inner":{"a":"b"}},"size":1}
  The Plan "nested" is invalid: spec.nested: Invalid value: "null": spec.nested in body must be of type object: "null"
  {"size":1}
$ sh apply filled '{size: 1, filled: {inner: {a: b}}}' '{size: 1, filled: {inner: {}}}' '{size: 1}'
  {"filled":{"inner":{"a":"b"}},"size":1}
  {"filled":{"inner":{"a":"d"}},"size":1}
  {"size":1}
$ sh apply free '{size: 1, free: {a: {b: c}}}' '{size: 1, free: {a: {}}}' '{size: 1, free: {}}' '{size: 1}'
  {"free":{"a":{"b":"c"}},"size":1}
  {"free":{"a":null},"size":1}
  The Plan "free" is invalid: spec.free: Invalid value: "null": spec.free in body must be of type object: "null"
  {"size":1}
$ sh apply untyped '{size: 1, untyped: {a: b}}' '{size: 1, untyped: {}}' '{size: 1}'
  {"size":1,"untyped":{"a":"b"}}
  {"size":1}
  {"size":1}
$ sh apply sent '{size: 1, name: null}' '{size: 1, name: a}' '{size: 1, name: null}' '{size: 1, labels: null}' '{size: 1, labels: {a: null}}'
  The Plan "sent" is invalid: spec.name: Invalid value: "null": spec.name in body must be of type string: "null"
  {"name":"a","size":1}
  The Plan "sent" is invalid: spec.name: Invalid value: "null": spec.name in body must be of type string: "null"
  The Plan "sent" is invalid: spec.labels: Invalid value: "null": spec.labels in body must be of type object: "null"
  The Plan "sent" is invalid: spec.labels.a: Invalid value: "null": spec.labels.a in body must be of type string: "null"
  [1]
$ for status in '{phase: a}' '{}' null; do
>   echo "{apiVersion: example.com/v1, kind: Plan, metadata: {name: spec}, status: $status}" |
>     kubectl apply --server-side --subresource=status -f - -o jsonpath='{.status}{"\n"}'
> done
  {"phase":"a"}
  The Plan "spec" is invalid: status: Invalid value: "null": in body must be of type object: "null"
  The Plan "spec" is invalid: status: Invalid value: "null": in body must be of type object: "null"
  [1]
$ echo "{apiVersion: example.com/v1, kind: Plan, metadata: {name: ignored, creationTimestamp: null}, spec: {size: 1}, status: null}" |
>   kubectl apply --server-side -f - -o jsonpath='{.spec}{"\n"}'
  {"size":1}
