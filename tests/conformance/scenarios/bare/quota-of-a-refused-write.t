# A quota is charged before the API server finds that the name is taken, and nothing gives that back.
# flags: --bare

$ kubectl create configmap one; kubectl create quota limits --hard=configmaps=2
> kubectl patch quota limits --subresource=status --type=merge -p '{"status": {"hard": {"configmaps": "2"}, "used": {"configmaps": "1"}}}'
  configmap/one created
  resourcequota/limits created
  resourcequota/limits patched
$ sleep 0.5; kubectl create configmap one --dry-run=server; kubectl create configmap one
  error: failed to create configmap: configmaps "one" already exists
  error: failed to create configmap: configmaps "one" already exists
  [1]
$ kubectl get quota limits -o json --show-managed-fields | jq -c '[.status.used, ([.metadata.managedFields[].manager] | sort)]'
  [{"configmaps":"2"},["kube-apiserver","kubectl-create","kubectl-patch"]]
~ kubectl create configmap two --dry-run=server
  error: failed to create configmap: configmaps "two" is forbidden: exceeded quota: limits, requested: configmaps=1, used: configmaps=2, limited: configmaps=2
  [1]
