# reference flags: --webhooks
# Webhooks see bindings, evictions, statuses and deletions, each with the kind and the options that it has.
$ $FILES/webhook; kubectl run web --image=web:1 --overrides='{"spec": {"schedulerName": "nobody"}}'
> $FILES/hook Validating watcher allow 'pods/*' '.rules[0].operations = ["*"] | .matchConditions = [{name: "mine", expression: "request.userInfo.username == \"admin\""}]'
> echo 'jq -cS "{operation, subResource, name, kind: .kind.kind, object: .object.kind, old: .oldObject.kind, options: .options.kind}" calls.jsonl; : > calls.jsonl' > seen
  pod/web created
  validatingwebhookconfiguration.admissionregistration.k8s.io/watcher created
~ kubectl label pod web a=b --dry-run=server >/dev/null; sh seen
  {"kind":"Pod","name":"web","object":"Pod","old":"Pod","operation":"UPDATE","options":"UpdateOptions","subResource":null}
$ kubectl patch pod web --subresource=status -p '{"status": {"message": "hello"}}' >/dev/null; sh seen
  {"kind":"Pod","name":"web","object":"Pod","old":"Pod","operation":"UPDATE","options":"UpdateOptions","subResource":"status"}
$ echo '{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "web"}, "deleteOptions": {"dryRun": ["All"]}}' | kubectl create --raw /api/v1/namespaces/default/pods/web/eviction -f - >/dev/null; sh seen
  {"kind":"Eviction","name":"web","object":"Eviction","old":null,"operation":"CREATE","options":"CreateOptions","subResource":"eviction"}
$ kubectl delete pod web --grace-period=7 --dry-run=server >/dev/null; jq -cS .options calls.jsonl | uniq; sh seen | uniq
  {"apiVersion":"meta.k8s.io/v1","dryRun":["All"],"gracePeriodSeconds":0,"kind":"DeleteOptions","propagationPolicy":"Background"}
  {"kind":"Pod","name":"web","object":null,"old":"Pod","operation":"DELETE","options":"DeleteOptions","subResource":null}
$ echo '{"apiVersion": "v1", "kind": "Binding", "metadata": {"name": "web"}, "target": {"name": "nowhere"}}' | kubectl create --raw /api/v1/namespaces/default/pods/web/binding -f - >/dev/null; sh seen | grep Binding
  {"kind":"Binding","name":"web","object":"Binding","old":null,"operation":"CREATE","options":"CreateOptions","subResource":"binding"}

# A generated name is not yet there for a mutating webhook, and neither is the UID.
$ $FILES/hook Mutating early allow configmaps '.objectSelector.matchLabels.mine = "yes"'; $FILES/hook Validating late allow configmaps '.objectSelector.matchLabels.mine = "yes"'
> echo '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "note-", "labels": {"mine": "yes"}}}' > note.json
  mutatingwebhookconfiguration.admissionregistration.k8s.io/early created
  validatingwebhookconfiguration.admissionregistration.k8s.io/late created
$ sleep 2; : > calls.jsonl; kubectl create -f note.json >/dev/null; jq -cS '{named: (.name != null), metadata: (.object.metadata | keys), options}' calls.jsonl
  {"metadata":["generateName","labels","managedFields","namespace"],"named":false,"options":{"apiVersion":"meta.k8s.io/v1","fieldManager":"kubectl-create","fieldValidation":"Strict","kind":"CreateOptions"}}
  {"metadata":["creationTimestamp","generateName","labels","managedFields","name","namespace","uid"],"named":true,"options":{"apiVersion":"meta.k8s.io/v1","fieldManager":"kubectl-create","fieldValidation":"Strict","kind":"CreateOptions"}}

# A terminating namespace takes no binding and no eviction.
$ kubectl create namespace shop; until kubectl -n shop run web --image=web:1 --overrides='{"metadata": {"finalizers": ["example.com/hold"]}, "spec": {"schedulerName": "nobody"}}' 2>/dev/null; do sleep 0.2; done; kubectl delete namespace shop --wait=false; sleep 1
  namespace/shop created
  pod/web created
  namespace "shop" deleted
$ echo '{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "web"}}' | kubectl create --raw /api/v1/namespaces/shop/pods/web/eviction -f -
  Error from server (Forbidden): pods "web" is forbidden: unable to create new content in namespace shop because it is being terminated
  [1]
$ echo '{"apiVersion": "v1", "kind": "Binding", "metadata": {"name": "web"}, "target": {"name": "nowhere"}}' | kubectl create --raw /api/v1/namespaces/shop/pods/web/binding -f -
  Error from server (Forbidden): pods "web" is forbidden: unable to create new content in namespace shop because it is being terminated
  [1]
