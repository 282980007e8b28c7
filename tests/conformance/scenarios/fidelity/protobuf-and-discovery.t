# A client that accepts only protobuf gets it, for failures and watches too.
$ cat > ask <<'END'
> $FILES/request "$1" -H "Accept: application/vnd.kubernetes.protobuf$2" -w '%{http_code} %{content_type} ' "${@:3}"
> head -c 70 reply | grep -aoE 'k8s|ADDED|[A-Z][a-z]+([A-Z][a-z]+)*' | head -n "${WORDS:-2}" | paste -sd ' '
> END
> kubectl create configmap colours --from-literal sky=blue
  configmap/colours created
$ maps=/api/v1/namespaces/default/configmaps
> bash ask $maps/colours; bash ask $maps; bash ask $maps/missing
> bash ask $maps ';as=PartialObjectMetadataList;g=meta.k8s.io;v=v1'
> bash ask "$maps?dryRun=All" '' -H 'Content-Type: application/json' -d '{"metadata":{"name":"other"}}'
> bash ask $maps '' -H 'Impersonate-User: ann'
> WORDS=3 bash ask "$maps?watch=1&timeoutSeconds=1&fieldSelector=metadata.name=colours"
> echo $(( $(stat -c %s reply) - 16#$(head -c 4 reply | od -An -tx1 | tr -d ' ') ))
> bash ask /apis/apps/v1
> WORDS=1 bash ask /apis ';g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList'
  200 application/vnd.kubernetes.protobuf k8s ConfigMap
  200 application/vnd.kubernetes.protobuf k8s ConfigMapList
  404 application/vnd.kubernetes.protobuf k8s Status
  200 application/vnd.kubernetes.protobuf k8s k8s
  201 application/vnd.kubernetes.protobuf k8s ConfigMap
  403 application/vnd.kubernetes.protobuf k8s Status
  200 application/vnd.kubernetes.protobuf;stream=watch ADDED k8s ConfigMap
  4
  200 application/vnd.kubernetes.protobuf k8s ResourceList
  200 application/vnd.kubernetes.protobuf;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList k8s
# The bytes are an object that the server takes back.
$ maps=/api/v1/namespaces/default/configmaps; bash ask $maps/colours > /dev/null; mv reply sent
> $FILES/request $maps/colours -X PUT -H 'Content-Type: application/vnd.kubernetes.protobuf' --data-binary @sent; jq -c .data reply
  200
  {"sky":"blue"}
# OpenID discovery is for ServiceAccounts, and publishes the key that a token names.
$ kubectl --as system:serviceaccount:default:default get --raw /.well-known/openid-configuration |
>   jq -c '[keys, .response_types_supported, .subject_types_supported, (.jwks_uri | endswith("/openid/v1/jwks"))]'
> id=$(kubectl create token default | jq -Rr 'split(".")[0] | gsub("-"; "+") | gsub("_"; "/") | @base64d | fromjson.kid')
> $FILES/request /openid/v1/jwks -w '%{http_code} %{content_type}\n'; jq -c --arg id "$id" '.keys | map([.use, .kid == $id])' reply
> kubectl --as ann get --raw /openid/v1/jwks
  [["id_token_signing_alg_values_supported","issuer","jwks_uri","response_types_supported","subject_types_supported"],["id_token"],["public"],true]
  200 application/jwk-set+json
  [["sig",true]]
  Error from server (Forbidden): forbidden: User "ann" cannot get path "/openid/v1/jwks"
  [1]
# A watch from the future is silent, and one that wants the present there gives up.
$ future="/api/v1/namespaces/default/configmaps?watch=1&resourceVersion=99999999"
> (mkdir initial; cd initial; $FILES/request "$future&sendInitialEvents=true&resourceVersionMatch=NotOlderThan" > code) &
> $FILES/request "$future&timeoutSeconds=1"; wc -c < reply; wait
> cat initial/code; jq -c '[.type, .object.code, .object.details]' initial/reply
  200
  0
  200
  ["ERROR",504,{"causes":[{"reason":"ResourceVersionTooLarge","message":"Too large resource version"}],"retryAfterSeconds":1}]
# In CEL, an Any stands for the well-known message that it holds.
$ cat > holds <<'END'
> jq -n --args '{apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: {name: "probes.specs.test"},
>   spec: {group: "specs.test", scope: "Cluster", names: {plural: "probes", kind: "Probe"}, versions: [{name: "v1", served: true, storage: true,
>   schema: {openAPIV3Schema: {type: "object", "x-kubernetes-validations": [$ARGS.positional[] | split(" ") as [$type, $bytes, $value] |
>     {rule: "google.protobuf.Any{type_url: \"a/google.protobuf.\($type)\", value: b\"\($bytes)\"} != \($value)", message: "\($type) \($value)"}]}}}]}}' "$@" | kubectl create -f -
> END
> bash holds 'Int32Value \x08\x96\x01 150' 'UInt64Value \x08\x02 2u' 'BoolValue  false' 'StringValue \x0a\x02hi "hi"' 'BytesValue \x0a\x01a b"a"' \
>   'FloatValue \x0d\x00\x00\xc0\x3f 1.5' 'Duration \x08\x5a duration("90s")' 'Timestamp \x08\x01 timestamp(1)' 'Value \x20\x01 true' 'Value  null' \
>   'ListValue \x0a\x03\x1a\x01a ["a"]' 'Struct \x0a\x07\x0a\x01a\x12\x02\x20\x01 {"a":true}' 'Any \x0a\x19google.protobuf.BoolValue false' \
>   'Int64Value \x08 0' 'Gadget  0'
  customresourcedefinition.apiextensions.k8s.io/probes.specs.test created
~ $FILES/request '/apis/specs.test/v1/probes?dryRun=All' -H 'Content-Type: application/json' -d '{"apiVersion":"specs.test/v1","kind":"Probe","metadata":{"name":"a"}}'
> jq -r '.details.causes[].message | sub("^.*evaluating rule: "; "fails: ") | sub("^Invalid value: (\"object\": )?"; "")' reply
  422
  Int32Value 150
  UInt64Value 2u
  BoolValue false
  StringValue "hi"
  BytesValue b"a"
  FloatValue 1.5
  Duration duration("90s")
  Timestamp timestamp(1)
  Value true
  Value null
  ListValue ["a"]
  Struct {"a":true}
  Any false
  fails: Int64Value 0
  fails: Gadget 0
