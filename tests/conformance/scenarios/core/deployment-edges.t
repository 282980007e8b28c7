# A Deployment with no replicas, one made paused, an edited ReplicaSet, and a ReplicaSet that a quota refuses.
$ cat > state <<'EOF'
> kubectl get deploy $1 -o json | jq -cS '[.metadata.generation, .metadata.annotations["deployment.kubernetes.io/revision"], (.status | del(.conditions))],
>   (.status.conditions | sort_by(.type)[] | [.type, .status, .reason, .message])'
> kubectl get rs -l app=$1 -o json | jq -cS '.items[] | [.spec.template.spec.containers[0].image, .spec.replicas, .metadata.annotations]' | sort
> EOF

# With no replicas a rollout is complete at once, and going back records the revisions that a set has had.
$ kubectl create deployment idle --image=app:1 --replicas=0
  deployment.apps/idle created
~ sh state idle
  [1,"1",{"observedGeneration":1}]
  ["Available","True","MinimumReplicasAvailable","Deployment has minimum availability."]
  ["Progressing","True","NewReplicaSetAvailable","ReplicaSet \"idle-<hash>\" has successfully progressed."]
  ["app:1",0,{"deployment.kubernetes.io/desired-replicas":"0","deployment.kubernetes.io/max-replicas":"0","deployment.kubernetes.io/revision":"1"}]
$ for version in 2 1 2 1; do kubectl set image deploy/idle app=app:$version; kubectl rollout status deploy/idle > /dev/null; done
  deployment.apps/idle image updated
  deployment.apps/idle image updated
  deployment.apps/idle image updated
  deployment.apps/idle image updated
~ sh state idle | grep -v Progressing
  [5,"5",{"observedGeneration":5}]
  ["Available","True","MinimumReplicasAvailable","Deployment has minimum availability."]
  ["app:1",0,{"deployment.kubernetes.io/desired-replicas":"0","deployment.kubernetes.io/max-replicas":"0","deployment.kubernetes.io/revision":"5","deployment.kubernetes.io/revision-history":"1,3"}]
  ["app:2",0,{"deployment.kubernetes.io/desired-replicas":"0","deployment.kubernetes.io/max-replicas":"0","deployment.kubernetes.io/revision":"4","deployment.kubernetes.io/revision-history":"2"}]
$ kubectl get events --field-selector involvedObject.name=idle
  No resources found in default namespace.

# One that is made paused has no ReplicaSet.
$ kubectl create deployment held --image=app:1 --replicas=2 --dry-run=client -o json | jq '.spec.paused = true' | kubectl create -f -
  deployment.apps/held created
~ sh state held
  [1,null,{"observedGeneration":1}]
  ["Available","False","MinimumReplicasUnavailable","Deployment does not have minimum availability."]
  ["Progressing","Unknown","DeploymentPaused","Deployment is paused"]
$ kubectl rollout resume deploy/held
  deployment.apps/held resumed
~ sh state held
  [2,"1",{"availableReplicas":2,"observedGeneration":2,"readyReplicas":2,"replicas":2,"updatedReplicas":2}]
  ["Available","True","MinimumReplicasAvailable","Deployment has minimum availability."]
  ["Progressing","True","NewReplicaSetAvailable","ReplicaSet \"held-<hash>\" has successfully progressed."]
  ["app:1",2,{"deployment.kubernetes.io/desired-replicas":"2","deployment.kubernetes.io/max-replicas":"3","deployment.kubernetes.io/revision":"1"}]

# A ReplicaSet whose template is edited is no longer the current one, and its name is taken.
$ kubectl set image rs -l app=held app=app:edited
  replicaset.apps/held-<hash> image updated
~ sh state held
  [2,"2",{"availableReplicas":2,"collisionCount":1,"observedGeneration":2,"readyReplicas":2,"replicas":2,"updatedReplicas":2}]
  ["Available","True","MinimumReplicasAvailable","Deployment has minimum availability."]
  ["Progressing","True","NewReplicaSetAvailable","ReplicaSet \"held-<hash>\" has successfully progressed."]
  ["app:1",2,{"deployment.kubernetes.io/desired-replicas":"2","deployment.kubernetes.io/max-replicas":"3","deployment.kubernetes.io/revision":"2"}]
  ["app:edited",0,{"deployment.kubernetes.io/desired-replicas":"2","deployment.kubernetes.io/max-replicas":"3","deployment.kubernetes.io/revision":"1"}]

# Without a deadline there is no Progressing condition.
$ kubectl patch deploy held -p '{"spec":{"progressDeadlineSeconds":2147483647}}'
  deployment.apps/held patched
~ sh state held
  [3,"2",{"availableReplicas":2,"collisionCount":1,"observedGeneration":3,"readyReplicas":2,"replicas":2,"updatedReplicas":2}]
  ["Available","True","MinimumReplicasAvailable","Deployment has minimum availability."]
  ["app:1",2,{"deployment.kubernetes.io/desired-replicas":"2","deployment.kubernetes.io/max-replicas":"3","deployment.kubernetes.io/revision":"2"}]
  ["app:edited",0,{"deployment.kubernetes.io/desired-replicas":"2","deployment.kubernetes.io/max-replicas":"3","deployment.kubernetes.io/revision":"1"}]

# A refused ReplicaSet shows as a condition and an event, and refused Pods as ReplicaFailure.
$ kubectl create quota tight --hard=count/replicasets.apps=4; kubectl wait quota/tight --for=jsonpath='{.status.used.count/replicasets\.apps}'=4 --timeout=30s
  resourcequota/tight created
  resourcequota/tight condition met
$ kubectl create deployment late --image=app:1
  deployment.apps/late created
~ sh state late | grep Progressing
  ["Progressing","False","ReplicaSetCreateError","Failed to create new replica set \"late-<hash>\": replicasets.apps \"late-<hash>\" is forbidden: exceeded quota: tight, requested: count/replicasets.apps=1, used: count/replicasets.apps=4, limited: count/replicasets.apps=4"]
~ kubectl get events --field-selector involvedObject.name=late -o jsonpath='{range .items[*]}{.type} {.reason} {.message}{"\n"}{end}' | sort -u
  Warning ReplicaSetCreateError Failed to create new replica set "late-<hash>": replicasets.apps "late-<hash>" is forbidden: exceeded quota: tight, requested: count/replicasets.apps=1, used: count/replicasets.apps=4, limited: count/replicasets.apps=4
$ kubectl create quota none --hard=pods=2; kubectl wait quota/none --for=jsonpath='{.status.used.pods}'=2 --timeout=30s; kubectl delete quota tight
  resourcequota/none created
  resourcequota/none condition met
  resourcequota "tight" deleted from default namespace
~ sh state late
  [1,"1",{"observedGeneration":1,"unavailableReplicas":1}]
  ["Available","False","MinimumReplicasUnavailable","Deployment does not have minimum availability."]
  ["Progressing","True","NewReplicaSetCreated","Created new replica set \"late-<hash>\""]
  ["ReplicaFailure","True","FailedCreate","pods \"late-<hash>-<id>\" is forbidden: exceeded quota: none, requested: pods=1, used: pods=2, limited: pods=2"]
  ["app:1",1,{"deployment.kubernetes.io/desired-replicas":"1","deployment.kubernetes.io/max-replicas":"2","deployment.kubernetes.io/revision":"1"}]
