# A StatefulSet never has two Pods with one identity, so a Pod on a dead node is not replaced until it is known to be gone.
# flags: --speed 10
$ kubectl cordon node-0 node-2
  node/node-0 cordoned
  node/node-2 cordoned
$ kubectl apply -f - <<EOF
> apiVersion: apps/v1
> kind: StatefulSet
> metadata: {name: db}
> spec:
>   replicas: 2
>   podManagementPolicy: Parallel
>   selector: {matchLabels: {app: db}}
>   template:
>     metadata: {labels: {app: db}}
>     spec:
>       containers: [{name: db, image: postgres:16}]
>       tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 1}]
> EOF
  statefulset.apps/db created
$ kubectl wait sts/db --for=jsonpath='{.status.readyReplicas}'=2 --timeout=30s
  statefulset.apps/db condition met
$ kubectl uncordon node-0 && kubectl annotate node node-1 muster.sim/down=true
  node/node-0 uncordoned
  node/node-1 annotated

# The Pods are evicted, but stay Terminating, and nothing takes their names.
~ kubectl get pods -o wide --no-headers | awk '{print $1, $3, $7}'
  db-0 Terminating node-1
  db-1 Terminating node-1
~ kubectl get sts db -o json | jq -cS '.status | del(.currentRevision, .updateRevision)'
  {"availableReplicas":0,"collisionCount":0,"observedGeneration":1,"replicas":2}
= kubectl get pods -o wide --no-headers | awk '{print $1, $3, $7}'
  db-0 Terminating node-1
  db-1 Terminating node-1

# Deleting one by force is the user's word that it has stopped.
$ kubectl delete pod db-1 --force --grace-period=0 --wait=false 2> /dev/null
  pod "db-1" force deleted from default namespace
~ kubectl get pods -o wide --no-headers | awk '{print $1, $3, $7}'
  db-0 Terminating node-1
  db-1 Running node-0

# The other is replaced when its node returns and confirms its end.
$ kubectl cordon node-1 && kubectl annotate node node-1 muster.sim/down-
  node/node-1 cordoned
  node/node-1 annotated
~ kubectl get pods -o wide --no-headers | awk '{print $1, $3, $7}'
  db-0 Running node-0
  db-1 Running node-0
~ kubectl get sts db
  NAME READY AGE
  db 2/2 <age>
