# reference flags: --webhooks
# A namespace whose content a webhook will not let go says so, and goes once the webhook has.
$ $FILES/webhook; kubectl create namespace shop; kubectl -n shop create secret generic key
> $FILES/hook Validating keeper deny secrets '.rules[0].operations = ["DELETE"]'
  namespace/shop created
  secret/key created
  validatingwebhookconfiguration.admissionregistration.k8s.io/keeper created
~ kubectl -n shop delete secret key --dry-run=server
  Error from server: admission webhook "keeper.example.com" denied the request: not today
  [1]
$ kubectl delete namespace shop --wait=false
  namespace "shop" deleted
~ kubectl get namespace shop -o json | jq -r '.status.conditions[]? | select(.type == "NamespaceDeletionContentFailure") | "\(.status) \(.reason) \(.message)"'
  True ContentDeletionFailed Failed to delete all resource types, 1 remaining: admission webhook "keeper.example.com" denied the request: not today
$ kubectl delete validatingwebhookconfiguration keeper; kubectl wait --for=delete namespace/shop --timeout=25s >/dev/null; kubectl get namespace shop
  validatingwebhookconfiguration.admissionregistration.k8s.io "keeper" deleted
  Error from server (NotFound): namespaces "shop" not found
  [1]
