# flags: --nodes 1
# A Pod of higher priority takes the place of the least important Pods, and its room is kept for it while they stop.
$ kubectl create priorityclass low --value=10 && kubectl create priorityclass high --value=1000 && kubectl create priorityclass polite --value=1000 --preemption-policy=Never
  priorityclass.scheduling.k8s.io/low created
  priorityclass.scheduling.k8s.io/high created
  priorityclass.scheduling.k8s.io/polite created
$ kubectl get priorityclass
  NAME VALUE GLOBAL-DEFAULT AGE PREEMPTIONPOLICY
  high 1000 false <age> PreemptLowerPriority
  low 10 false <age> PreemptLowerPriority
  polite 1000 false <age> Never
  system-cluster-critical 2000000000 false <age> PreemptLowerPriority
  system-node-critical 2000001000 false <age> PreemptLowerPriority
$ cat > pod <<'EOF'
> kubectl run $1 --image=nginx:1.27 --annotations=muster.sim/stop-delay=300s --overrides='{"spec":{"terminationGracePeriodSeconds":300,"priorityClassName":"'$2'","containers":[{"name":"app","image":"nginx:1.27","resources":{"requests":{"cpu":"'$3'"}}}]}}'
> EOF
$ sh pod least "" 12
  pod/least created
$ sh pod lesser low 12
  pod/lesser created
$ kubectl wait pod least lesser --for=condition=Ready --timeout=30s
  pod/least condition met
  pod/lesser condition met
$ sh pod lost missing 1
  Error from server (Forbidden): pods "lost" is forbidden: no PriorityClass with name missing was found
  [1]

# Neither an equal nor a Pod that may not preempt displaces anything.
$ sh pod equal "" 12
  pod/equal created
~ kubectl get pod equal -o jsonpath='{.status.conditions[?(@.type=="PodScheduled")].message}'
  0/1 nodes are available: 1 Insufficient cpu. no new claims to deallocate, preemption: 0/1 nodes are available: 1 No preemption victims found for incoming pod.
$ sh pod patient polite 30
  pod/patient created
~ kubectl get pod patient -o jsonpath='{.spec.priority} {.spec.preemptionPolicy}: {.status.conditions[?(@.type=="PodScheduled")].message}'
  1000 Never: 0/1 nodes are available: 1 Insufficient cpu. no new claims to deallocate, preemption: not eligible due to preemptionPolicy=Never.
$ kubectl delete pod patient
  pod "patient" deleted from default namespace

# Nor does a Pod for which even that would not make room.
$ sh pod bulky low 30
  pod/bulky created
~ kubectl get pod bulky -o jsonpath='{.status.conditions[?(@.type=="PodScheduled")].message}'
  0/1 nodes are available: 1 Insufficient cpu. no new claims to deallocate, preemption: 0/1 nodes are available: 1 Insufficient cpu.
$ kubectl delete pod bulky
  pod "bulky" deleted from default namespace

# One victim is enough, and it is the least important.
$ sh pod urgent high 12
  pod/urgent created
~ kubectl get pods -o wide --no-headers | awk '{print $1, $3, $7, $8}'
  equal Pending <none> <none>
  least Terminating node-0 <none>
  lesser Running node-0 <none>
  urgent Pending <none> node-0
$ kubectl get pod least -o json | jq -r '.status.conditions[] | select(.type == "DisruptionTarget") | "\(.status) \(.reason) \(.message)"'
  True PreemptionByScheduler default-scheduler: preempting to accommodate a higher priority pod
~ kubectl get events --field-selector=reason=Preempted -o json | jq -r '.items[] | "\(.type) \(.involvedObject.name) \(.message)"'
  Normal least Preempted by pod <uid> on node node-0

# A small Pod would fit beside the victim, but not beside the nominee too.
$ sh pod small "" 8
  pod/small created
= kubectl get pod small -o jsonpath='{.status.phase} {.spec.nodeName}'
  Pending
$ kubectl delete pod least --force --grace-period=0 2>/dev/null
  pod "least" force deleted from default namespace
~ kubectl get pods -o wide --no-headers | awk '{print $1, $3, $7, $8}'
  equal Pending <none> <none>
  lesser Running node-0 <none>
  small Running node-0 <none>
  urgent Running node-0 node-0

# A default class applies to Pods that name none, and there can be only one.
$ kubectl create priorityclass usual --value=5 --global-default
  priorityclass.scheduling.k8s.io/usual created
~ kubectl run plain --image=nginx:1.27 --dry-run=server -o jsonpath='{.spec.priorityClassName} {.spec.priority}'
  usual 5
$ kubectl create priorityclass rival --value=6 --global-default
  error: failed to create priorityclass: priorityclasses.scheduling.k8s.io "rival" is forbidden: PriorityClass usual is already marked as default. Only one default can exist
  [1]
$ kubectl delete priorityclass system-cluster-critical
  Error from server (Forbidden): priorityclasses.scheduling.k8s.io "system-cluster-critical" is forbidden: this is a system priority class and cannot be deleted
  [1]
