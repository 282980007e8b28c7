# Without its controller, a quota is what its status says.
# flags: --bare

$ kubectl create quota limits --hard=configmaps=0,pods=0
  resourcequota/limits created
= kubectl get quota limits -o jsonpath='{.status}'
  {}
$ kubectl create configmap unbounded
  configmap/unbounded created

# A limit whose use is unknown refuses everything of its kind.
$ kubectl patch quota limits --subresource=status --type=merge -p '{"status": {"hard": {"configmaps": "2", "pods": "5", "requests.cpu": "1"}, "used": {"pods": "0"}}}'
  resourcequota/limits patched
~ kubectl create configmap one --dry-run=server
  error: failed to create configmap: configmaps "one" is forbidden: status unknown for quota: limits, resources: configmaps
  [1]
$ kubectl run one --image=app
  Error from server (Forbidden): pods "one" is forbidden: failed quota: limits: must specify requests.cpu for: one
  [1]
$ kubectl run one --image=app --overrides='{"spec": {"containers": [{"name": "one", "image": "app", "resources": {"requests": {"cpu": "600m"}}}]}}'
  Error from server (Forbidden): pods "one" is forbidden: status unknown for quota: limits, resources: pods,requests.cpu
  [1]
$ kubectl create secret generic uncovered
  secret/uncovered created

# What is admitted is charged, on top of what the status claims.
$ kubectl patch quota limits --subresource=status --type=merge -p '{"status": {"used": {"configmaps": "0", "requests.cpu": "100m"}}}'
  resourcequota/limits patched
~ kubectl create configmap one --dry-run=server
  configmap/one created (server dry run)
$ kubectl create configmap one; kubectl create configmap two; kubectl create configmap three
  configmap/one created
  configmap/two created
  error: failed to create configmap: configmaps "three" is forbidden: exceeded quota: limits, requested: configmaps=1, used: configmaps=2, limited: configmaps=2
  [1]
$ for name in one two; do
>   kubectl run $name --image=app --overrides='{"spec": {"containers": [{"name": "main", "image": "app", "resources": {"requests": {"cpu": "600m"}}}]}}'
> done
  pod/one created
  Error from server (Forbidden): pods "two" is forbidden: exceeded quota: limits, requested: requests.cpu=600m, used: requests.cpu=700m, limited: requests.cpu=1
  [1]
$ kubectl label pod one changed=yes
  pod/one labeled
$ kubectl get quota limits -o jsonpath='{.status.used}'
  {"configmaps":"2","pods":"1","requests.cpu":"700m"}

# Nothing is given back.
$ kubectl delete configmap/one pod/one
  configmap "one" deleted from default namespace
  pod "one" deleted from default namespace
= kubectl get quota limits -o jsonpath='{.status.used}'
  {"configmaps":"2","pods":"1","requests.cpu":"700m"}
$ kubectl create configmap three
  error: failed to create configmap: configmaps "three" is forbidden: exceeded quota: limits, requested: configmaps=1, used: configmaps=2, limited: configmaps=2
  [1]
