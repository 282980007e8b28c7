# Go's ways with JSON text, and the media types that a request cannot have.
$ printf '{"metadata":{"name":"a"},"data":{"a":"x\xff\xe2\x80y","b":"\\ud800z\\ud83d\\ude00","c":"\\u2028<&>"}}' > body.json
> $FILES/request /api/v1/namespaces/default/configmaps -H 'Content-Type: application/json' --data-binary @body.json; jq -ac .data reply
  201
  {"a":"x\ufffd\ufffd\ufffdy","b":"\ufffdz\ud83d\ude00","c":"\u2028<&>"}
$ for path in configmaps/a configmaps 'configmaps?watch=1&timeoutSeconds=1'; do kubectl get --raw "/api/v1/namespaces/default/$path" | grep -o '"c":"[^"]*"'; done
  "c":"\u2028\u003c\u0026\u003e"
  "c":"\u2028\u003c\u0026\u003e"
  "c":"\u2028\u003c\u0026\u003e"
$ printf '{"data":{"d":"\xff"}}' > body.json
> $FILES/request /api/v1/namespaces/default/configmaps/a -X PATCH -H 'Content-Type: application/merge-patch+json' --data-binary @body.json; jq -a .data.d reply
  200
  "\ufffd"

# A built-in object's faults come in the order of its text, and nothing inside an unknown field counts.
$ echo '{"zeta":{"a":1,"a":2},"metadata":{"name":"s","yy":1,"name":"s","bb":1},"zeta":1,"data":{"k":"1","k":"2"},"alpha":1}' > body.json
> $FILES/request '/api/v1/namespaces/default/configmaps?fieldValidation=Strict' -H 'Content-Type: application/json' --data-binary @body.json; jq -r .message reply
  400
  ConfigMap in version "v1" cannot be handled as a ConfigMap: strict decoding error: unknown field "zeta", unknown field "metadata.yy", duplicate field "metadata.name", unknown field "metadata.bb", duplicate field "data.k", unknown field "alpha"

# A strategic patch may call its object anything.
$ kubectl patch configmap a -p '{"apiVersion":"a/b","kind":"Other","data":{"e":"1"}}' -o jsonpath='{.apiVersion} {.kind} {.data.e}'
  v1 ConfigMap 1

$ for values in '(,)' '(,,)' '(b,,)' '(b,,c)' '(b,,,)'; do $FILES/request /api/v1/configmaps -G --data-urlencode "labelSelector=a in $values"; done
  200
  400
  400
  200
  200

$ kubectl create -f $FILES/kites.yaml; kubectl wait --for=condition=Established crd/kites.toys.example.com
  customresourcedefinition.apiextensions.k8s.io/kites.toys.example.com created
  customresourcedefinition.apiextensions.k8s.io/kites.toys.example.com condition met
$ protobuf=application/vnd.kubernetes.protobuf
> for accept in $protobuf $protobuf,application/json "$protobuf;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io"; do $FILES/request /apis/toys.example.com/v1/kites -H "Accept: $accept"; done
  406
  200
  200
$ $FILES/request /api/v1/configmaps -H 'Accept: application/vnd.kubernetes.protobuf;as=Table;v=v1;g=meta.k8s.io'
  406
$ $FILES/request '/api/v1/configmaps?watch=1' -H 'Accept: application/yaml'
  406

# Server-side apply reads JSON as YAML, which lacks two of its escapes.
$ for text in '\/' '\\/' '\ud83d\ude00' '\u00e9'; do
>   $FILES/request '/api/v1/namespaces/default/configmaps/y?fieldManager=me' -X PATCH -H 'Content-Type: application/apply-patch+yaml' \
>     -d '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"y"},"data":{"a":"'$text'"}}'
> done
  400
  201
  400
  200
