# managedFields under ordinary writes and subresources, and how they are replaced, cleared and capped.
$ cat > owners <<'END'
> kubectl get "$@" --show-managed-fields -o json | jq -cS '.metadata.managedFields // [] | map(select(.manager != "kube-controller-manager")) | sort_by(.manager)[] | [.manager, .operation, .subresource, .fieldsV1]'
> END
> cat > apply <<'END'
> manager=$1 object=$2; shift 2; echo "$object" | kubectl apply --server-side --field-manager="$manager" -f - "$@" 2>&1 | sed '/^Please review/,$d'
> END

# A create owns what it sent; later writes take what they change and free what they remove.
$ kubectl create configmap c --from-literal=a=1 --from-literal=b=2 --from-literal=c=3
> kubectl patch configmap c --field-manager=editor -p '{"data":{"a":"9","b":null,"c":"3"},"metadata":{"finalizers":["x.io/hold"]}}'; sh owners configmap c
  configmap/c created
  configmap/c patched
  ["editor","Update",null,{"f:data":{"f:a":{}},"f:metadata":{"f:finalizers":{".":{},"v:\"x.io/hold\"":{}}}}]
  ["kubectl-create","Update",null,{"f:data":{".":{},"f:c":{}}}]

# Conflicts are listed by manager.
$ sh apply ci '{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: x, c: x}}'
  error: Apply failed with 2 conflicts: conflicts with "editor" using v1:
  - .data.a
  conflicts with "kubectl-create" using v1:
  - .data.c

# Valid managedFields replace the live ones, broken ones are ignored, and [{}] clears them.
$ kubectl patch configmap c --type=json -p '[{"op":"replace","path":"/metadata/managedFields","value":[{"manager":"heir","operation":"Apply","apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:a":{}}}}]}]'; sh owners configmap c
  configmap/c patched
  ["heir","Apply",null,{"f:data":{"f:a":{}}}]
$ kubectl patch configmap c --type=merge -p '{"metadata":{"managedFields":[{"manager":"broken","operation":"Zap"}]}}'; sh owners configmap c
  configmap/c patched (no change)
  ["heir","Apply",null,{"f:data":{"f:a":{}}}]
$ kubectl patch configmap c --type=merge -p '{"metadata":{"managedFields":[{}]}}'; kubectl label configmap c a=b; sh owners configmap c
  configmap/c patched
  configmap/c labeled

# The next apply starts the record again.
$ sh apply ci '{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: x}}'
  error: Apply failed with 1 conflict: conflict with "before-first-apply" using v1: .data.a
$ sh apply ci '{apiVersion: v1, kind: ConfigMap, metadata: {name: c, finalizers: [x.io/mine]}, data: {d: x}}'; sh owners configmap c
  configmap/c serverside-applied
  ["before-first-apply","Update",null,{"f:data":{".":{},"f:a":{},"f:c":{}},"f:metadata":{"f:finalizers":{".":{},"v:\"x.io/hold\"":{}},"f:labels":{".":{},"f:a":{}}}}]
  ["ci","Apply",null,{"f:data":{"f:d":{}},"f:metadata":{"f:finalizers":{"v:\"x.io/mine\"":{}}}}]
$ kubectl patch configmap c --type=merge -p '{"metadata":{"managedFields":[]}}'; sh owners configmap c
  configmap/c patched

# Past ten updaters the oldest are merged.
$ kubectl create configmap many --from-literal=a=1 --field-manager=m10
> for n in $(seq 11 21); do kubectl label configmap many l$n=x --field-manager=m$n > /dev/null; done; sh owners configmap many | head -2
  configmap/many created
  ["ancient-changes","Update",null,{"f:data":{".":{},"f:a":{}},"f:metadata":{"f:labels":{".":{},"f:l11":{},"f:l12":{}}}}]
  ["m13","Update",null,{"f:metadata":{"f:labels":{"f:l13":{}}}}]

# A configuration must fit the schema, and may carry a UID or a version as a condition.
$ sh apply ci '{apiVersion: v1, kind: ConfigMap, metadata: {name: many}, dta: {}}'
  Error from server: failed to create typed patch object (default/many; /v1, Kind=ConfigMap): .dta: field not declared in schema
$ sh apply ci '{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{port: 80}, {port: 80, protocol: TCP}]}}'
  Error from server: failed to create typed patch object (default/s; /v1, Kind=Service): .spec.ports: duplicate entries for key [port=80,protocol="TCP"]
$ sh apply ci '{apiVersion: v1, kind: ConfigMap, metadata: {name: many, resourceVersion: "1"}}'
  error: Operation cannot be fulfilled on configmaps "many": the object has been modified; please apply your changes to the latest version and try again
$ sh apply ci '{apiVersion: v1, kind: ConfigMap, metadata: {name: absent, uid: abc}}'
  error: Operation cannot be fulfilled on configmaps "absent": uid mismatch: the provided object specified uid abc, and no existing object was found

# What the server rewrites, such as stringData or a quantity, does not make the next apply a write.
$ secret='{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: b}}'
> sh apply ci "$secret" -o 'jsonpath={.metadata.resourceVersion}' > version; sleep 1.1
> sh apply ci "$secret" -o 'jsonpath={.metadata.resourceVersion}' | cmp - version; sh owners secret s
  ["ci","Apply",null,{"f:stringData":{"f:a":{}}}]

# A status is owned through its subresource, and only there.
$ sh apply ci '{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {type: LoadBalancer, ports: [{port: 80}]}, status: {conditions: [{type: Lost}]}}'
> condition() { echo "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {type: NodePort}, status: {conditions: [{type: $1, status: 'True', reason: A, message: a, lastTransitionTime: '2025-01-01T00:00:00Z'}]}}"; }
> sh apply dns "$(condition Named)" --subresource=status; sh apply balancer "$(condition Balanced)" --subresource=status
> sh apply dns '{apiVersion: v1, kind: Service, metadata: {name: s}}' --subresource=status
> kubectl get service s -o jsonpath='{.spec.type} {.status.conditions[*].type}{"\n"}'; sh owners service s
  service/s serverside-applied
  service/s serverside-applied
  service/s serverside-applied
  service/s serverside-applied
  LoadBalancer Balanced
  ["balancer","Apply","status",{"f:status":{"f:conditions":{"k:{\"type\":\"Balanced\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}}]
  ["ci","Apply",null,{"f:spec":{"f:ports":{"k:{\"port\":80,\"protocol\":\"TCP\"}":{".":{},"f:port":{}}},"f:type":{}}}]

# A Scale has the owners of the replica count.
$ sh apply ci '{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: r}, spec: {replicas: 1, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}'
> cat > scale <<'END'
> server=$(kubectl config view --raw -o jsonpath='{.clusters[0].cluster.server}') token=$(kubectl config view --raw -o jsonpath='{.users[0].user.token}')
> curl -sk -X PATCH -H "Authorization: Bearer $token" -H 'Content-Type: application/apply-patch+yaml' "$server/apis/apps/v1/namespaces/default/replicasets/r/scale?$1" \
>   -d "{apiVersion: autoscaling/v1, kind: Scale, metadata: {name: r}, spec: {replicas: $2}}" | jq -r '.message // .spec.replicas'
> END
> cat > counters <<'END'
> sh owners rs r | jq -c 'select(.[3]["f:spec"]["f:replicas"]) | .[:3]'
> END
  replicaset.apps/r serverside-applied
$ sh scale fieldManager=scaler 2
  Apply failed with 1 conflict: conflict with "ci": .spec.replicas
$ sh scale fieldManager=scaler 1; sh counters
  1
  ["ci","Apply",null]
  ["scaler","Apply","scale"]
$ sh scale 'fieldManager=scaler&force=true' 2; sh counters
  2
  ["scaler","Apply","scale"]
$ kubectl scale rs r --replicas=3; sh counters
  replicaset.apps/r scaled
  ["kubectl","Update","scale"]
$ kubectl scale rs r --replicas=0; sh counters
  replicaset.apps/r scaled
$ kubectl scale rs r --replicas=1; sh counters
  replicaset.apps/r scaled
