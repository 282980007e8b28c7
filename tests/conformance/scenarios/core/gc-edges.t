# References that cannot be followed, dependents that do not block, and what a namespace says while it is held.
# `sh own KIND NAMESPACE NAME REFERENCE [FINALIZER]` makes an object with one owner.
$ cat > own <<'EOF'
> echo "{apiVersion: v1, kind: $1, metadata: {namespace: $2, name: $3, ownerReferences: [$4], finalizers: [$5]}}" | sed 's/^/---\n/' | kubectl create -f -
> EOF
> cat > ref <<'EOF'
> kubectl get cm $1 -o json | jq -c ".metadata | {apiVersion: \"v1\", kind: \"ConfigMap\", name, uid} + {$2}"
> EOF
> kubectl create namespace far; kubectl create configmap owner
  namespace/far created
  configmap/owner created

# An owner in another namespace is absent. A cluster-wide object cannot have a namespaced owner, and stays.
$ sh own ConfigMap far stray "$(sh ref owner)"; sh own Namespace default wide "$(sh ref owner)"
  configmap/stray created
  namespace/wide created
~ kubectl get events -A --field-selector reason=OwnerRefInvalidNamespace -o name | wc -l
  2
$ kubectl get events -A --field-selector reason=OwnerRefInvalidNamespace -o jsonpath='{range .items[*]}{.metadata.namespace} {.source.component} {.type} {.message}{"\n"}{end}' | sort
  default garbage-collector-controller Warning ownerRef [v1/ConfigMap, namespace: , name: owner, uid: <uid>] does not exist in namespace ""
  far garbage-collector-controller Warning ownerRef [v1/ConfigMap, namespace: far, name: owner, uid: <uid>] does not exist in namespace "far"
~ kubectl get cm -n far stray
  Error from server (NotFound): configmaps "stray" not found
  [1]

# An owner of an unknown kind or version may exist. A reference with the wrong name dangles.
$ sh own ConfigMap default odd "$(sh ref owner 'kind: "Gadget"')"; sh own ConfigMap default dated "$(sh ref owner 'apiVersion: "v0"')"
  configmap/odd created
  configmap/dated created
$ sh own ConfigMap default misnamed "$(sh ref owner 'name: "other"')"
  configmap/misnamed created
~ kubectl get cm -o name; kubectl get namespace wide
  configmap/dated
  configmap/kube-root-ca.crt
  configmap/odd
  configmap/owner
  NAME STATUS AGE
  wide Active <age>

# A foreground deletion deletes a dependent that does not block, and does not wait for it.
$ kubectl create configmap top; sh own ConfigMap default loose "$(sh ref top)" example.com/hold; sleep 1
  configmap/top created
  configmap/loose created
$ kubectl delete cm top --cascade=foreground --timeout=30s
  configmap "top" deleted from default namespace
~ kubectl get cm loose -o json | jq '.metadata | has("deletionTimestamp")'
  true

# Pods go first: while one is held, the rest of a deleted namespace stays.
$ kubectl create namespace shop; sleep 1; sh own ConfigMap shop prices "" example.com/hold; sh own Secret shop key ""
> kubectl run till -n shop --image=till:1 --overrides='{"metadata":{"finalizers":["example.com/audit"]},"spec":{"terminationGracePeriodSeconds":0}}'
> echo "kubectl get namespace shop -o json | jq -r '.status.conditions[]? | \"\(.type)=\(.status) \(.reason): \(.message)\"'" > conditions
  namespace/shop created
  configmap/prices created
  secret/key created
  pod/till created
$ kubectl delete namespace shop --wait=false
  namespace "shop" deleted
~ sh conditions | wc -l
  5
$ kubectl get secrets -n shop -o name
  secret/key
$ kubectl patch pod till -n shop --type=merge -p '{"metadata":{"finalizers":null}}'
  pod/till patched
~ sh conditions | grep -o 'remaining: configmaps.*'
  remaining: configmaps. has 1 resource instances
~ sh conditions; kubectl get secrets -n shop -o name
  NamespaceDeletionDiscoveryFailure=False ResourcesDiscovered: All resources successfully discovered
  NamespaceDeletionGroupVersionParsingFailure=False ParsedGroupVersions: All legacy kube types successfully parsed
  NamespaceDeletionContentFailure=False ContentDeleted: All content successfully deleted, may be waiting on finalization
  NamespaceContentRemaining=True SomeResourcesRemain: Some resources are remaining: configmaps. has 1 resource instances
  NamespaceFinalizersRemaining=True SomeFinalizersRemain: Some content in the namespace has finalizers remaining: example.com/hold in 1 resource instances
