# Server-side apply follows the list and map types of a custom resource's schema.
$ kubectl apply --server-side -f - <<'END'
> apiVersion: apiextensions.k8s.io/v1
> kind: CustomResourceDefinition
> metadata: {name: routes.example.com}
> spec:
>   group: example.com
>   scope: Namespaced
>   names: {kind: Route, plural: routes}
>   versions:
>   - name: v1
>     served: true
>     storage: true
>     subresources:
>       status: {}
>       scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}
>     schema:
>       openAPIV3Schema:
>         type: object
>         properties:
>           status: {type: object, properties: {size: {type: integer}}}
>           spec:
>             type: object
>             properties:
>               size: {type: integer, default: 1}
>               hosts: {type: array, items: {type: string}, x-kubernetes-list-type: set}
>               order: {type: array, items: {type: string}}
>               headers: {type: object, additionalProperties: {type: string}}
>               match: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
>               extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
>               ports:
>                 type: array
>                 x-kubernetes-list-type: map
>                 x-kubernetes-list-map-keys: [port, protocol]
>                 items:
>                   type: object
>                   required: [port]
>                   properties:
>                     port: {type: integer}
>                     protocol: {type: string, default: TCP}
>                     target: {x-kubernetes-int-or-string: true}
> END
> kubectl wait --for=condition=Established crd/routes.example.com
> cat > apply <<'END'
> manager=$1 rest=$2; shift 2
> echo "{apiVersion: example.com/v1, kind: Route, metadata: {name: r}, $rest}" | kubectl apply --server-side --field-manager="$manager" -f - "$@" 2>&1 | sed '/^Please review/,$d'
> END
> cat > show <<'END'
> kubectl get route r --show-managed-fields -o json | jq -cS '.spec, (.metadata.managedFields | sort_by(.manager)[] | [.manager, .subresource, .fieldsV1])'
> END
  customresourcedefinition.apiextensions.k8s.io/routes.example.com serverside-applied
  customresourcedefinition.apiextensions.k8s.io/routes.example.com condition met
$ sh apply a 'spec: {hosts: [a], order: [a], headers: {a: a}, match: {a: a}, extra: {deep: {a: 1, list: [1]}}, ports: [{port: 80, target: web}]}'; sh show
  route.example.com/r serverside-applied
  {"extra":{"deep":{"a":1,"list":[1]}},"headers":{"a":"a"},"hosts":["a"],"match":{"a":"a"},"order":["a"],"ports":[{"port":80,"protocol":"TCP","target":"web"}],"size":1}
  ["a",null,{"f:spec":{"f:extra":{"f:deep":{".":{},"f:a":{},"f:list":{}}},"f:headers":{"f:a":{}},"f:hosts":{"v:\"a\"":{}},"f:match":{},"f:order":{},"f:ports":{"k:{\"port\":80,\"protocol\":\"TCP\"}":{".":{},"f:port":{},"f:target":{}}}}}]

# Sets, keyed lists, maps and unknown fields merge. Plain lists and atomic maps conflict.
$ sh apply b 'spec: {order: [b], match: {b: b}, extra: {deep: {list: [2]}}, ports: [{port: 80, protocol: TCP, target: 8080}]}'
  error: Apply failed with 4 conflicts: conflicts with "a":
  - .spec.match
  - .spec.order
  - .spec.extra.deep.list
  - .spec.ports[port=80,protocol="TCP"].target
$ sh apply b 'spec: {hosts: [b], headers: {b: b}, extra: {deep: {b: 2}}, ports: [{port: 80, protocol: UDP}]}'; kubectl get route r -o jsonpath='{.spec}'
  route.example.com/r serverside-applied
  {"extra":{"deep":{"a":1,"b":2,"list":[1]}},"headers":{"a":"a","b":"b"},"hosts":["a","b"],"match":{"a":"a"},"order":["a"],"ports":[{"port":80,"protocol":"TCP","target":"web"},{"port":80,"protocol":"UDP"}],"size":1}
$ sh apply a 'spec: {}'; sh show
  route.example.com/r serverside-applied
  {"extra":{"deep":{"b":2}},"headers":{"b":"b"},"hosts":["b"],"ports":[{"port":80,"protocol":"UDP"}],"size":1}
  ["a",null,{"f:spec":{}}]
  ["b",null,{"f:spec":{"f:extra":{"f:deep":{".":{},"f:b":{}}},"f:headers":{"f:b":{}},"f:hosts":{"v:\"b\"":{}},"f:ports":{"k:{\"port\":80,\"protocol\":\"UDP\"}":{".":{},"f:port":{},"f:protocol":{}}}}}]
$ sh apply a 'spec: {zzz: 1}'
  Error from server: failed to create typed patch object (default/r; example.com/v1, Kind=Route): .spec.zzz: field not declared in schema

# Status and scale are owned through their subresources.
$ sh apply operator 'spec: {size: 9}, status: {size: 1}' --subresource=status; sh apply b 'spec: {size: 2}'; kubectl scale route r --replicas=3; sh show
  route.example.com/r serverside-applied
  route.example.com/r serverside-applied
  route.example.com/r scaled
  {"size":3}
  ["a",null,{"f:spec":{}}]
  ["kubectl","scale",{"f:spec":{"f:size":{}}}]
  ["operator","status",{"f:status":{"f:size":{}}}]

# An ordinary create owns the defaults too.
$ kubectl delete route r; echo '{apiVersion: example.com/v1, kind: Route, metadata: {name: r, labels: {a: b}}, spec: {ports: [{port: 80}]}, status: {size: 1}}' | kubectl create -f -; sh show
  route.example.com "r" deleted from default namespace
  route.example.com/r created
  {"ports":[{"port":80,"protocol":"TCP"}],"size":1}
  ["kubectl-create",null,{"f:metadata":{"f:labels":{".":{},"f:a":{}}},"f:spec":{".":{},"f:ports":{".":{},"k:{\"port\":80,\"protocol\":\"TCP\"}":{".":{},"f:port":{},"f:protocol":{}}},"f:size":{}}}]
$ kubectl patch route r --subresource=status --type=merge -p '{"status":{"size":1}}'; sh show | tail -1
  route.example.com/r patched
  ["kubectl-patch","status",{"f:status":{".":{},"f:size":{}}}]
