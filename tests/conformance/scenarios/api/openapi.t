# What OpenAPI says of built-in and custom kinds, and what kubectl makes of it.
$ kubectl explain deployment.spec.replicas | tr -s ' \n' ' ' | grep -c 'Number of desired pods'
  1
$ kubectl create -f $FILES/kites.yaml
  customresourcedefinition.apiextensions.k8s.io/kites.toys.example.com created
$ echo 'walk(if type == "object" then del(.description | strings) else . end)' > bare.jq
~ kubectl get --raw /openapi/v2 | jq -c '.definitions | keys | map(select(test("toys")))'
  ["com.example.toys.v1.Kite","com.example.toys.v1.KiteBox","com.example.toys.v2.Kite","com.example.toys.v2.KiteBox"]

# v2 leaves out whatever would make a client refuse a valid object.
$ kubectl get --raw /openapi/v2 | jq -S -f bare.jq > v2.json
> jq -c '.definitions["com.example.toys.v1.Kite"] | del(.properties.spec), (.properties.spec | del(.properties), (.properties | to_entries[]))' v2.json
  {"properties":{"apiVersion":{"type":"string"},"kind":{"type":"string"},"metadata":{"$ref":"#/definitions/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"},"status":{"properties":{"count":{"type":"integer"}},"type":"object"}},"type":"object","x-kubernetes-group-version-kind":[{"group":"toys.example.com","kind":"Kite","version":"v1"}],"x-kubernetes-selectable-fields":[{"fieldPath":"spec.colour"}]}
  {"required":["colour"],"title":"T","type":"object","x-kubernetes-map-type":"granular","x-kubernetes-validations":[{"message":"not x","rule":"self.colour != 'x'"}]}
  {"key":"any","value":{"additionalProperties":true,"type":"object"}}
  {"key":"colour","value":{"enum":["red","blue"],"minLength":1,"pattern":"^[a-z]+$","type":"string"}}
  {"key":"count","value":{"exclusiveMaximum":true,"format":"int32","maximum":5,"minimum":0,"multipleOf":1,"type":"integer"}}
  {"key":"free","value":{"x-kubernetes-preserve-unknown-fields":true}}
  {"key":"frees","value":{"x-kubernetes-preserve-unknown-fields":true}}
  {"key":"inner","value":{"properties":{"apiVersion":{"type":"string"},"kind":{"type":"string"},"metadata":{"$ref":"#/definitions/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"},"spec":{"type":"object"}},"required":["kind","apiVersion"],"type":"object","x-kubernetes-embedded-resource":true}}
  {"key":"inner2","value":{"x-kubernetes-embedded-resource":true,"x-kubernetes-preserve-unknown-fields":true}}
  {"key":"list","value":{"items":{"properties":{"a":{"type":"string"}},"required":["a"],"type":"object"},"type":"array","x-kubernetes-list-map-keys":["a"],"x-kubernetes-list-type":"map"}}
  {"key":"note","value":{}}
  {"key":"size","value":{"x-kubernetes-int-or-string":true}}
  {"key":"size2","value":{"x-kubernetes-int-or-string":true}}
  {"key":"size3","value":{"x-kubernetes-int-or-string":true}}
  {"key":"tags","value":{"additionalProperties":{},"type":"object"}}
$ jq -c '.definitions | .["com.example.toys.v1.KiteBox", "com.example.toys.v2.Kite", "io.k8s.api.core.v1.ServicePort", "io.k8s.apimachinery.pkg.util.intstr.IntOrString"]' v2.json
  {"properties":{"apiVersion":{"type":"string"},"items":{"items":{"$ref":"#/definitions/com.example.toys.v1.Kite"},"type":"array"},"kind":{"type":"string"},"metadata":{"$ref":"#/definitions/io.k8s.apimachinery.pkg.apis.meta.v1.ListMeta"}},"required":["items"],"type":"object","x-kubernetes-group-version-kind":[{"group":"toys.example.com","kind":"KiteBox","version":"v1"}],"x-kubernetes-selectable-fields":[{"fieldPath":"spec.colour"}]}
  {"type":"object","x-kubernetes-group-version-kind":[{"group":"toys.example.com","kind":"Kite","version":"v2"}]}
  {"properties":{"appProtocol":{"type":"string"},"name":{"type":"string"},"nodePort":{"format":"int32","type":"integer"},"port":{"format":"int32","type":"integer"},"protocol":{"enum":["SCTP","TCP","UDP"],"type":"string"},"targetPort":{"$ref":"#/definitions/io.k8s.apimachinery.pkg.util.intstr.IntOrString"}},"required":["port"],"type":"object"}
  {"format":"int-or-string","type":"string"}
~ kubectl get --raw /openapi/v3/apis/toys.example.com/v1 | jq -S -f bare.jq | jq -c '.components.schemas["com.example.toys.v1.Kite"] | del(.properties.spec), (.properties.spec | del(.properties), (.properties | to_entries[]))'
  {"properties":{"apiVersion":{"type":"string"},"kind":{"type":"string"},"metadata":{"allOf":[{"$ref":"#/components/schemas/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"}]},"status":{"properties":{"count":{"type":"integer"}},"type":"object"}},"type":"object","x-kubernetes-group-version-kind":[{"group":"toys.example.com","kind":"Kite","version":"v1"}],"x-kubernetes-selectable-fields":[{"fieldPath":"spec.colour"}]}
  {"oneOf":[{"required":["colour"]}],"required":["colour","note"],"title":"T","type":"object","x-kubernetes-map-type":"granular","x-kubernetes-validations":[{"message":"not x","rule":"self.colour != 'x'"}]}
  {"key":"any","value":{"additionalProperties":true,"type":"object"}}
  {"key":"colour","value":{"default":"red","enum":["red","blue"],"minLength":1,"pattern":"^[a-z]+$","type":"string"}}
  {"key":"count","value":{"exclusiveMaximum":true,"format":"int32","maximum":5,"minimum":0,"multipleOf":1,"type":"integer"}}
  {"key":"free","value":{"properties":{"a":{"type":"string"}},"type":"object","x-kubernetes-preserve-unknown-fields":true}}
  {"key":"frees","value":{"items":{"type":"string"},"type":"array","x-kubernetes-preserve-unknown-fields":true}}
  {"key":"inner","value":{"properties":{"apiVersion":{"type":"string"},"kind":{"type":"string"},"metadata":{"allOf":[{"$ref":"#/components/schemas/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"}]},"spec":{"type":"object"}},"required":["kind","apiVersion"],"type":"object","x-kubernetes-embedded-resource":true}}
  {"key":"inner2","value":{"properties":{"apiVersion":{"type":"string"},"kind":{"type":"string"},"metadata":{"allOf":[{"$ref":"#/components/schemas/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"}]}},"required":["kind","apiVersion"],"type":"object","x-kubernetes-embedded-resource":true,"x-kubernetes-preserve-unknown-fields":true}}
  {"key":"list","value":{"items":{"properties":{"a":{"type":"string"}},"required":["a"],"type":"object"},"type":"array","x-kubernetes-list-map-keys":["a"],"x-kubernetes-list-type":"map"}}
  {"key":"note","value":{"nullable":true,"properties":{"a":{"type":"string"}},"type":"object"}}
  {"key":"size","value":{"anyOf":[{"type":"integer"},{"type":"string"}],"x-kubernetes-int-or-string":true}}
  {"key":"size2","value":{"anyOf":[{"type":"integer"},{"type":"string"}],"x-kubernetes-int-or-string":true}}
  {"key":"size3","value":{"allOf":[{"anyOf":[{"type":"integer"},{"type":"string"}]},{"pattern":"a"}],"x-kubernetes-int-or-string":true}}
  {"key":"tags","value":{"additionalProperties":{"nullable":true,"type":"string"},"required":["a"],"type":"object"}}
$ kubectl explain kite.metadata --api-version=toys.example.com/v1 | grep -c 'Standard object.s metadata'
  1

# kubectl checks a List itself, against v2 in protobuf.
$ list() { echo "{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [$1]}"; }
> list '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"imag": "a"}]}}' > pod.json
> list '{"apiVersion": "toys.example.com/v1", "kind": "Kite", "metadata": {"name": "a"}, "spec": {"colour": "red", "count": "one", "tail": 1}}' > bad.json
> list '{"apiVersion": "toys.example.com/v1", "kind": "Kite", "metadata": {"name": "a"}, "spec": {"colour": "red", "note": null, "size": 1, "free": {"b": 1}}}' > good.json
$ kubectl create -f pod.json
  error: error validating "pod.json": error validating data: [ValidationError(Pod.spec.containers[0]): unknown field "imag" in io.k8s.api.core.v1.Container, ValidationError(Pod.spec.containers[0]): missing required field "name" in io.k8s.api.core.v1.Container]; if you choose to ignore these errors, turn validation off with --validate=false
  [1]
$ kubectl create -f bad.json
  error: error validating "bad.json": error validating data: [ValidationError(Kite.spec.count): invalid type for com.example.toys.v1.Kite.spec.count: got "string", expected "integer", ValidationError(Kite.spec): unknown field "tail" in com.example.toys.v1.Kite.spec]; if you choose to ignore these errors, turn validation off with --validate=false
  [1]
$ kubectl create -f good.json
  kite.toys.example.com/a created
$ kubectl explain kite.spec.count --api-version=toys.example.com/v1 --output=plaintext-openapiv2 | grep FIELD
  FIELD: count <integer>
$ $FILES/request /openapi/v2 -H 'Accept: application/yaml'
  406

# The hash is that of the storage version, in every version's list.
$ kubectl get --raw /apis/toys.example.com/v2 | jq -r '.resources[0].storageVersionHash'
  tDImTUScF0k=
