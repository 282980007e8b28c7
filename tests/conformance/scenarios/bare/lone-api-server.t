# What an API server does with no controller behind it.
# flags: --bare

# Nothing is furnished.
$ kubectl create namespace fresh
  namespace/fresh created
$ kubectl get namespaces,priorityclasses,services -o name
  namespace/default
  namespace/fresh
  namespace/kube-node-lease
  namespace/kube-public
  namespace/kube-system
  priorityclass.scheduling.k8s.io/system-cluster-critical
  priorityclass.scheduling.k8s.io/system-node-critical
  service/kubernetes
$ kubectl get nodes,storageclasses -o name
= kubectl -n fresh get serviceaccounts,configmaps -o name
$ kubectl api-versions | grep -c metrics
  0
  [1]
$ kubectl get clusterrole view -o jsonpath='{.rules}'
  null

# A Pod needs no account, gets none, and goes without an Event.
$ kubectl run plain --image=app -o jsonpath='[{.spec.serviceAccountName}] [{.spec.volumes}] {.status.phase}'
  [] [] Pending
$ kubectl delete pod plain
  pod "plain" deleted from default namespace
$ kubectl get events -o name

# A workload gets no Pods and no status.
$ kubectl create deployment web --image=app
  deployment.apps/web created
= kubectl get deployments,replicasets,pods -o jsonpath='{range .items[*]}{.kind} {.status}{"\n"}{end}'
  Deployment {}

# Nothing collects garbage, or empties a namespace.
$ kubectl delete deployment web --cascade=foreground --wait=false
  deployment.apps "web" deleted from default namespace
= kubectl get deployment web -o jsonpath='{.metadata.finalizers}'
  ["foregroundDeletion"]
$ kubectl -n fresh create configmap kept
  configmap/kept created
$ kubectl delete namespace fresh --wait=false
  namespace "fresh" deleted
= kubectl get namespace fresh -o jsonpath='{.status}'; kubectl -n fresh get configmaps -o name
  {"phase":"Terminating"}configmap/kept

# A definition still takes its objects along, and does not wait for their dependents.
$ kubectl create -f - <<EOF
> apiVersion: apiextensions.k8s.io/v1
> kind: CustomResourceDefinition
> metadata: {name: apps.example.com}
> spec:
>   group: example.com
>   scope: Namespaced
>   names: {kind: App, plural: apps}
>   versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
> EOF
  customresourcedefinition.apiextensions.k8s.io/apps.example.com created
~ kubectl get apps
  No resources found in default namespace.
$ echo '{"apiVersion": "example.com/v1", "kind": "App", "metadata": {"name": "shop"}}' | kubectl create -f -
  app.example.com/shop created
$ kubectl get app shop -o json |
>   jq '{apiVersion: "v1", kind: "Secret", metadata: {name: "owned", ownerReferences: [{apiVersion, kind} + (.metadata | {name, uid})]}}' |
>   kubectl create -f -
  secret/owned created
$ kubectl delete crd apps.example.com --wait=false
  customresourcedefinition.apiextensions.k8s.io "apps.example.com" deleted
~ kubectl get crds,secrets -o name
  secret/owned
