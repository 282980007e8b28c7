# Printer columns take kubectl's JSONPath, and a custom object's Scale and apiVersion are patched as on Kubernetes.
$ kubectl apply -f - <<'END'
> apiVersion: apiextensions.k8s.io/v1
> kind: CustomResourceDefinition
> metadata: {name: dials.example.com}
> spec:
>   group: example.com
>   scope: Namespaced
>   names: {kind: Dial, plural: dials}
>   versions:
>   - name: v1
>     served: true
>     storage: true
>     subresources:
>       scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}
>     additionalPrinterColumns:
>     - {name: Deep, type: string, jsonPath: .status..type}
>     - {name: Union, type: string, jsonPath: ".status.list[5:,1,0].type"}
>     - {name: Second, type: string, jsonPath: ".status.list[1,0].type"}
>     - {name: Keys, type: string, jsonPath: ".status['none','real']"}
>     - {name: Items, type: string, jsonPath: ".status.map[*]"}
>     - {name: Entries, type: string, jsonPath: .status.map.*}
>     - {name: Dotted, type: string, jsonPath: ".status.map['a.b']"}
>     - {name: Escaped, type: string, jsonPath: '.status.map[''a\.b'']'}
>     - {name: Nothing, type: string, jsonPath: .status.nothing}
>     - {name: Real, type: string, jsonPath: .status.real}
>     - {name: Map, type: string, jsonPath: .status.map}
>     - {name: Broken, type: string, jsonPath: ".status.list["}
>     - {name: After, type: string, jsonPath: .spec.size}
>     schema: &schema
>       openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
>   - {name: v2, served: true, storage: false, schema: *schema}
> END
  customresourcedefinition.apiextensions.k8s.io/dials.example.com created
$ kubectl wait --for=condition=Established crd/dials.example.com
  customresourcedefinition.apiextensions.k8s.io/dials.example.com condition met
$ kubectl create -f - <<'END'
> apiVersion: example.com/v1
> kind: Dial
> metadata: {name: a}
> spec: {size: 1}
> status: {list: [{type: First}, {type: Second}], map: {a.b: "<v>"}, nothing: null, real: 1234567.5}
> END
  dial.example.com/a created
$ server=$(kubectl config view --minify -o jsonpath='{..server}'); token=$(kubectl config view --minify --raw -o jsonpath='{..token}')
> cat >call <<END
> path=\$1; shift
> curl -sk -H "Authorization: Bearer $token" "$server/apis/example.com/v1/namespaces/default/dials/\$path" "\$@"
> END
$ sh call a -H 'Accept: application/json;as=Table;v=v1;g=meta.k8s.io' | jq -c '[[.columnDefinitions[].name], .rows[0].cells] | transpose[]'
  ["Name","a"]
  ["Deep","First"]
  ["Union",null]
  ["Second","Second"]
  ["Keys","1.2345675e+06"]
  ["Items",null]
  ["Entries","<v>"]
  ["Dotted",null]
  ["Escaped","<v>"]
  ["Nothing","<no value>"]
  ["Real","1.2345675e+06"]
  ["Map","{\"a.b\":\"\\u003cv\\u003e\"}"]
$ for query in 'fieldManager=b' 'fieldManager=b&force=true'; do
>   sh call "a/scale?$query" -X PATCH -H 'Content-Type: application/apply-patch+yaml' \
>     -d '{"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "a"}, "spec": {"replicas": 7}}' | jq -c '[.code, .message, .spec]'
> done
  [409,"Apply failed with 1 conflict: conflict with \"kubectl-create\" using autoscaling/v1: .spec.replicas",null]
  [500,"failed to convert new object (/a; autoscaling/v1, Kind=Scale) to proper version: request to convert CR to an invalid group/version: autoscaling/v1",null]
$ kubectl get dials.v1.example.com a -o jsonpath='{.spec.size}{"\n"}'
  1
$ for version in example.com/v2 example.com/v3 other.io/v1; do
>   sh call a -X PATCH -H 'Content-Type: application/merge-patch+json' -d "{\"apiVersion\": \"$version\"}" | jq -c '[.code, .reason, .message]'
> done
  [422,"Invalid","Dial.example.com \"a\" is invalid: apiVersion: Invalid value: \"example.com/v2\": must be example.com/v1"]
  [422,"Invalid","Dial.example.com \"a\" is invalid: apiVersion: Invalid value: \"example.com/v3\": must be example.com/v1"]
  [422,"Invalid","Dial.other.io \"a\" is invalid: apiVersion: Invalid value: \"other.io/v1\": must be example.com/v1"]
