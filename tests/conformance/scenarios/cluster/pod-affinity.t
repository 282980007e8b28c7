# Pod affinity draws a Pod to the zone or node of others, and holds it back until they are there.
$ cat > pod <<'EOF'
> kubectl run $1 --image=nginx:1.27 --overrides='{"spec":{"affinity":{"podAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{'$3'"topologyKey":"topology.kubernetes.io/zone","labelSelector":{"matchLabels":{"run":"'$2'"}}}]}}}}'
> EOF
$ sh pod web db
  pod/web created
~ kubectl get pod web -o jsonpath='{.status.conditions[?(@.type=="PodScheduled")].message}'
  0/3 nodes are available: 3 node(s) didn't match pod affinity rules. no new claims to deallocate, preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.
$ kubectl run db --image=nginx:1.27 --overrides='{"spec":{"nodeSelector":{"kubernetes.io/hostname":"node-1"}}}'
  pod/db created
~ kubectl get pod web -o jsonpath='{.status.phase} {.spec.nodeName}'
  Running node-1

# A term can look into other namespaces, by their labels.
$ kubectl create namespace data && kubectl label namespace data tier=data
  namespace/data created
  namespace/data labeled
~ kubectl -n data get serviceaccount default -o name
  serviceaccount/default
$ kubectl -n data run cache --image=nginx:1.27 --overrides='{"spec":{"nodeSelector":{"kubernetes.io/hostname":"node-2"}}}'
  pod/cache created
$ sh pod blind cache
  pod/blind created
$ sh pod seeing cache '"namespaceSelector":{"matchLabels":{"tier":"data"}},'
  pod/seeing created
~ kubectl get pods blind seeing -o custom-columns=NAME:.metadata.name,NODE:.spec.nodeName,PHASE:.status.phase --no-headers
  blind <none> Pending
  seeing node-2 Running

# A preference outweighs the emptier node.
$ kubectl run fond --image=nginx:1.27 --overrides='{"spec":{"affinity":{"podAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":[{"weight":50,"podAffinityTerm":{"topologyKey":"kubernetes.io/hostname","labelSelector":{"matchLabels":{"run":"db"}}}}]}}}}'
  pod/fond created
~ kubectl get pod fond -o jsonpath='{.status.phase} {.spec.nodeName}'
  Running node-1

# The first of a set that wants to be together goes anywhere, and the rest follow it.
$ kubectl apply -f - <<EOF
> apiVersion: apps/v1
> kind: Deployment
> metadata: {name: herd}
> spec:
>   replicas: 4
>   selector: {matchLabels: {app: herd}}
>   template:
>     metadata: {labels: {app: herd}}
>     spec:
>       containers: [{name: app, image: nginx:1.27}]
>       affinity:
>         podAffinity:
>           requiredDuringSchedulingIgnoredDuringExecution:
>           - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: herd}}}
> EOF
  deployment.apps/herd created
~ kubectl get pods -l app=herd -o custom-columns=NODE:.spec.nodeName,PHASE:.status.phase --no-headers | sort | uniq -c | awk '{print $1, $3}'
  4 Running
