# With maxSurge a DaemonSet starts a node's new Pod before it stops the old one.
$ kubectl apply -f - <<EOF
> apiVersion: apps/v1
> kind: DaemonSet
> metadata: {name: agent}
> spec:
>   revisionHistoryLimit: 1
>   updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
>   selector: {matchLabels: {app: agent}}
>   template:
>     metadata: {labels: {app: agent}}
>     spec: {containers: [{name: agent, image: agent:1}]}
> EOF
> cat > pods <<'EOF'
> kubectl get pods -o json | jq -r '.items[] | "\(.spec.containers[0].image) ready=\(.status.containerStatuses[0].ready)"' | sort | uniq -c
> EOF
  daemonset.apps/agent created
$ kubectl rollout status ds/agent --timeout=60s | tail -1
  daemon set "agent" successfully rolled out

# While the new Pod is not ready, one node has two Pods and none is without.
$ kubectl patch ds agent -p '{"spec":{"template":{"metadata":{"annotations":{"muster.sim/ready":"false"}},"spec":{"containers":[{"name":"agent","image":"agent:2"}]}}}}'
  daemonset.apps/agent patched
~ sh pods
        3 agent:1 ready=true
        1 agent:2 ready=false
= kubectl get ds agent -o json | jq -cS .status
  {"currentNumberScheduled":3,"desiredNumberScheduled":3,"numberAvailable":3,"numberMisscheduled":0,"numberReady":3,"observedGeneration":2}

# When it is ready the old one goes, and the next node has its turn.
$ kubectl annotate pods -l pod-template-generation=2 muster.sim/ready=true --overwrite
  pod/agent-<id> annotated
~ sh pods
        2 agent:1 ready=true
        1 agent:2 ready=false
        1 agent:2 ready=true
~ kubectl get ds agent -o json | jq -cS .status
  {"currentNumberScheduled":3,"desiredNumberScheduled":3,"numberAvailable":3,"numberMisscheduled":0,"numberReady":3,"observedGeneration":2,"updatedNumberScheduled":1}

# An old Pod that is not ready is replaced outside the limit.
$ kubectl annotate pods -l pod-template-generation=1 muster.sim/ready=false --overwrite
  pod/agent-<id> annotated
  pod/agent-<id> annotated
~ sh pods
        2 agent:2 ready=false
        1 agent:2 ready=true
$ kubectl patch ds agent -p '{"spec":{"template":{"metadata":{"annotations":null},"spec":{"containers":[{"name":"agent","image":"agent:3"}]}}}}'
  daemonset.apps/agent patched
$ kubectl rollout status ds/agent --timeout=60s | tail -1
  daemon set "agent" successfully rolled out
~ sh pods
        3 agent:3 ready=true
~ kubectl rollout history ds/agent
  daemonset.apps/agent
  REVISION CHANGE-CAUSE
  2 <none>
  3 <none>

# With OnDelete only a Pod that is deleted gets the new template.
$ kubectl patch ds agent -p '{"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}' && kubectl set image ds/agent agent=agent:4
  daemonset.apps/agent patched
  daemonset.apps/agent image updated
$ kubectl delete pods --field-selector=spec.nodeName=node-1
  pod "agent-<id>" deleted from default namespace
~ sh pods
        2 agent:3 ready=true
        1 agent:4 ready=true
~ kubectl get ds agent -o json | jq -cS .status
  {"currentNumberScheduled":3,"desiredNumberScheduled":3,"numberAvailable":3,"numberMisscheduled":0,"numberReady":3,"observedGeneration":5,"updatedNumberScheduled":1}

# A NoSchedule taint lets a Pod stay, as misscheduled; a NoExecute taint does not.
$ kubectl taint node node-0 busy=yes:NoSchedule && kubectl taint node node-2 broken=yes:NoExecute
  node/node-0 tainted
  node/node-2 tainted
~ kubectl get pods -o custom-columns=NODE:.spec.nodeName --no-headers | sort
  node-0
  node-1
~ kubectl get ds agent -o json | jq -cS .status
  {"currentNumberScheduled":1,"desiredNumberScheduled":1,"numberAvailable":1,"numberMisscheduled":1,"numberReady":1,"observedGeneration":5,"updatedNumberScheduled":1}

# A Pod that fails is replaced.
$ kubectl annotate pods --field-selector=spec.nodeName=node-1 muster.sim/reject=Evicted
  pod/agent-<id> annotated
~ kubectl get events --field-selector=involvedObject.kind=DaemonSet,type=Warning -o jsonpath='{range .items[*]}{.reason} {.source.component} {.message}{"\n"}{end}' | sort -u
  FailedDaemonPod daemonset-controller Found failed daemon pod default/agent-<id> on node node-1, will try to kill it
~ sh pods
        1 agent:3 ready=true
        1 agent:4 ready=true

# Undo to the template that is in use changes nothing.
$ kubectl rollout undo ds/agent --to-revision=4
  daemonset.apps/agent skipped rollback (current template already matches revision 4)
