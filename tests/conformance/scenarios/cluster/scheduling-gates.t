# A gated Pod, or one for another scheduler, is left alone; a Binding gives a Pod its node by hand.
$ kubectl run gated --image=nginx:1.27 --overrides='{"spec":{"schedulingGates":[{"name":"example.com/a"},{"name":"example.com/b"}]}}'
  pod/gated created
$ kubectl run foreign --image=nginx:1.27 --overrides='{"spec":{"schedulerName":"other"}}'
  pod/foreign created
= kubectl get pods
  NAME READY STATUS RESTARTS AGE
  foreign 0/1 Pending 0 <age>
  gated 0/1 SchedulingGated 0 <age>
$ kubectl get pod gated -o json | jq -r '.status.conditions[] | "\(.type)=\(.status) \(.reason): \(.message)"'
  PodScheduled=False SchedulingGated: Scheduling is blocked due to non-empty scheduling gates

# Gates can be taken away but not added, and while one is left the Pod's choice of nodes can still be narrowed.
$ kubectl patch pod gated --type=json -p '[{"op":"add","path":"/spec/schedulingGates/-","value":{"name":"example.com/c"}}]'
  The Pod "gated" is invalid: spec.schedulingGates[2].name: Forbidden: only deletion is allowed, but found new scheduling gate 'example.com/c'
  [1]
$ kubectl patch pod gated --type=json -p '[{"op":"remove","path":"/spec/schedulingGates/0"},{"op":"add","path":"/spec/nodeSelector","value":{"kubernetes.io/hostname":"node-2"}}]'
  pod/gated patched
= kubectl get pod gated --no-headers
  gated 0/1 SchedulingGated 0 <age>
$ kubectl patch pod gated --type=json -p '[{"op":"remove","path":"/spec/schedulingGates"}]'
  pod/gated patched
~ kubectl get pod gated -o jsonpath='{.status.phase} {.spec.nodeName} {.status.conditions[?(@.type=="PodScheduled")].status}'
  Running node-2 True

$ echo '{"apiVersion":"v1","kind":"Binding","metadata":{"name":"foreign"},"target":{"name":"node-1"}}' > binding.json
$ kubectl create --raw /api/v1/namespaces/default/pods/foreign/binding -f binding.json | jq -r .status
  Success
~ kubectl get pod foreign -o jsonpath='{.status.phase} {.spec.nodeName}'
  Running node-1
$ kubectl create --raw /api/v1/namespaces/default/pods/foreign/binding -f binding.json
  Error from server (Conflict): Operation cannot be fulfilled on pods/binding "foreign": pod foreign is already assigned to node "node-1"
  [1]

# A Pod whose ServiceAccount is missing is refused, and its ReplicaSet goes on once the account is there.
$ kubectl create deployment web --image=nginx:1.27 --dry-run=client -o json | jq '.spec.template.spec.serviceAccountName = "robot"' | kubectl create -f -
  deployment.apps/web created
~ kubectl get rs -o jsonpath='{.items[0].status.conditions[0].message}'
  pods "web-<hash>-" is forbidden: error looking up service account default/robot: serviceaccount "robot" not found
$ kubectl create serviceaccount robot
  serviceaccount/robot created
$ kubectl rollout status deploy/web --timeout=60s | tail -1
  deployment "web" successfully rolled out
