# A host port is taken once on each node, for each protocol and address.
$ kubectl apply -f - <<EOF
> apiVersion: apps/v1
> kind: Deployment
> metadata: {name: edge}
> spec:
>   replicas: 4
>   selector: {matchLabels: {app: edge}}
>   template:
>     metadata: {labels: {app: edge}}
>     spec: {containers: [{name: app, image: nginx:1.27, ports: [{containerPort: 80, hostPort: 8080, hostIP: 10.0.0.1}]}]}
> EOF
  deployment.apps/edge created
~ kubectl get pods -o custom-columns=NODE:.spec.nodeName,PHASE:.status.phase --no-headers | sort | uniq -c | awk '{print $1, $3}' | sort | uniq -c
        1 1 Pending
        3 1 Running
~ kubectl get pods --field-selector=status.phase=Pending -o jsonpath='{.items[*].status.conditions[?(@.type=="PodScheduled")].message}'
  0/3 nodes are available: 3 node(s) didn't have free ports for the requested pod ports. no new claims to deallocate, preemption: 0/3 nodes are available: 3 No preemption victims found for incoming pod.
$ cat > pod <<'EOF'
> kubectl run $1 --image=nginx:1.27 -l probe=yes --overrides='{"spec":{'$3'"containers":[{"name":"app","image":"nginx:1.27","ports":[{"containerPort":8080,'$2'}]}]}}'
> EOF
$ sh pod udp '"hostPort":8080,"protocol":"UDP"'
  pod/udp created
$ sh pod other-address '"hostPort":8080,"hostIP":"10.0.0.2"'
  pod/other-address created
$ sh pod every-address '"hostPort":8080'
  pod/every-address created
$ sh pod host-network '"name":"http"' '"hostNetwork":true,'
  pod/host-network created
$ sh pod inside '"name":"http"'
  pod/inside created
~ kubectl get pods -l probe=yes -o json | jq -r '.items[] | "\(.metadata.name) \(.status.phase) \(.status.conditions[]? | select(.type == "PodScheduled") | .status)"'
  every-address Pending False
  host-network Pending False
  inside Running True
  other-address Running True
  udp Running True

# A Pod that waits gets the port when it comes free.
$ kubectl delete pod other-address host-network
  pod "other-address" deleted from default namespace
  pod "host-network" deleted from default namespace
$ kubectl delete deploy edge
  deployment.apps "edge" deleted from default namespace
~ kubectl get pods -o custom-columns=NAME:.metadata.name,PHASE:.status.phase --no-headers
  every-address Running
  inside Running
  udp Running
