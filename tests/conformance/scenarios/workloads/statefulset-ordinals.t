# ordinals.start moves a StatefulSet's range of names; claims follow the retention policy.
$ for i in 4 5 6; do kubectl create -f - <<EOF
> apiVersion: v1
> kind: PersistentVolume
> metadata: {name: disk-$i}
> spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /srv/disk-$i}, claimRef: {namespace: default, name: data-db-$i}}
> EOF
> done
  persistentvolume/disk-4 created
  persistentvolume/disk-5 created
  persistentvolume/disk-6 created
$ kubectl apply -f - <<EOF
> apiVersion: apps/v1
> kind: StatefulSet
> metadata: {name: db}
> spec:
>   replicas: 2
>   ordinals: {start: 5}
>   revisionHistoryLimit: 0
>   persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
>   selector: {matchLabels: {app: db}}
>   template:
>     metadata: {labels: {app: db}}
>     spec: {containers: [{name: db, image: postgres:15}]}
>   volumeClaimTemplates:
>   - metadata: {name: data}
>     spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
> EOF
> cat > pods <<'EOF'
> kubectl get pods -o json | jq -r '.items[] | [.metadata.name, .metadata.labels["apps.kubernetes.io/pod-index"], .spec.containers[0].image, .status.phase] | join(" ")'
> kubectl get sts db -o json | jq -cS '.status | .done = (.currentRevision == .updateRevision) | del(.currentRevision, .updateRevision)'
> EOF
  statefulset.apps/db created
$ kubectl wait sts/db --for=jsonpath='{.status.readyReplicas}'=2 --timeout=60s
  statefulset.apps/db condition met
~ sh pods
  db-5 5 postgres:15 Running
  db-6 6 postgres:15 Running
  {"availableReplicas":2,"collisionCount":0,"currentReplicas":2,"done":true,"observedGeneration":1,"readyReplicas":2,"replicas":2,"updatedReplicas":2}

# Lowering the start adds a Pod at the bottom and removes the top one, with its claim.
$ kubectl patch sts db -p '{"spec":{"ordinals":{"start":4}}}'
  statefulset.apps/db patched
$ kubectl wait pod/db-6 --for=delete --timeout=60s > /dev/null
~ sh pods
  db-4 4 postgres:15 Running
  db-5 5 postgres:15 Running
  {"availableReplicas":2,"collisionCount":0,"currentReplicas":2,"done":true,"observedGeneration":2,"readyReplicas":2,"replicas":2,"updatedReplicas":2}
~ kubectl get pvc -o custom-columns=NAME:.metadata.name,OWNER:.metadata.ownerReferences[*].kind,VOLUME:.spec.volumeName; kubectl get pv -o custom-columns=NAME:.metadata.name,PHASE:.status.phase
  NAME OWNER VOLUME
  data-db-4 <none> disk-4
  data-db-5 <none> disk-5
  NAME PHASE
  disk-4 Bound
  disk-5 Bound
  disk-6 Released
~ kubectl get events --field-selector=involvedObject.kind=StatefulSet -o jsonpath='{range .items[*]}{.type} {.reason} {.message}{"\n"}{end}' | sort -u
  Normal SuccessfulCreate create Claim data-db-4 Pod db-4 in StatefulSet db success
  Normal SuccessfulCreate create Claim data-db-5 Pod db-5 in StatefulSet db success
  Normal SuccessfulCreate create Claim data-db-6 Pod db-6 in StatefulSet db success
  Normal SuccessfulCreate create Pod db-4 in StatefulSet db successful
  Normal SuccessfulCreate create Pod db-5 in StatefulSet db successful
  Normal SuccessfulCreate create Pod db-6 in StatefulSet db successful
  Normal SuccessfulDelete delete Pod db-6 in StatefulSet db successful

# The partition counts from the start.
$ kubectl patch sts db -p '{"spec":{"updateStrategy":{"rollingUpdate":{"partition":1}},"template":{"spec":{"containers":[{"name":"db","image":"postgres:16"}]}}}}'
  statefulset.apps/db patched
~ sh pods
  db-4 4 postgres:15 Running
  db-5 5 postgres:16 Running
  {"availableReplicas":2,"collisionCount":0,"currentReplicas":1,"done":false,"observedGeneration":3,"readyReplicas":2,"replicas":2,"updatedReplicas":1}

# With OnDelete a Pod changes only when it is deleted, and the set never calls the update done.
$ kubectl patch sts db -p '{"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}'
  statefulset.apps/db patched
~ sh pods
  db-4 4 postgres:15 Running
  db-5 5 postgres:16 Running
  {"availableReplicas":2,"collisionCount":0,"currentReplicas":1,"done":false,"observedGeneration":4,"readyReplicas":2,"replicas":2,"updatedReplicas":1}
$ kubectl delete pod db-4 --wait=false
  pod "db-4" deleted from default namespace
~ sh pods
  db-4 4 postgres:16 Running
  db-5 5 postgres:16 Running
  {"availableReplicas":2,"collisionCount":0,"done":false,"observedGeneration":4,"readyReplicas":2,"replicas":2,"updatedReplicas":2}
$ kubectl patch sts db -p '{"spec":{"updateStrategy":{"type":"RollingUpdate"}}}'
  statefulset.apps/db patched
~ sh pods
  db-4 4 postgres:16 Running
  db-5 5 postgres:16 Running
  {"availableReplicas":2,"collisionCount":0,"currentReplicas":2,"done":true,"observedGeneration":5,"readyReplicas":2,"replicas":2,"updatedReplicas":2}
~ kubectl rollout history sts/db
  statefulset.apps/db
  REVISION CHANGE-CAUSE
  2 <none>

# A Pod that fails is made again, with the claim that it had.
$ kubectl get pod db-5 -o jsonpath='{.metadata.uid}' > uid; kubectl annotate pod db-5 muster.sim/reject=Evicted
  pod/db-5 annotated
~ kubectl get pod db-5 -o json | jq -r --rawfile old uid '"\(.status.phase) new=\(.metadata.uid != $old)"'
  Running new=true
~ kubectl get events --field-selector=involvedObject.kind=StatefulSet -o jsonpath='{range .items[*]}{.type} {.reason}{"\n"}{end}' | sort -u
  Normal SuccessfulCreate
  Normal SuccessfulDelete

# A label that names the Pod is put back.
$ kubectl label pod db-5 statefulset.kubernetes.io/pod-name-
  pod/db-5 unlabeled
~ kubectl get pod db-5 -o json | jq -r '.metadata.labels["statefulset.kubernetes.io/pod-name"]'
  db-5

# A set that is made again adopts the Pods and the history that the last one left.
$ kubectl get pods -o jsonpath='{.items[*].metadata.uid}' > uids
> kubectl get sts db -o json | jq '{apiVersion, kind, metadata: {name: "db"}, spec}' > db.json
> kubectl delete sts db --cascade=orphan && kubectl create -f db.json
  statefulset.apps "db" deleted from default namespace
  statefulset.apps/db created
~ sh pods
  db-4 4 postgres:16 Running
  db-5 5 postgres:16 Running
  {"availableReplicas":2,"collisionCount":0,"currentReplicas":2,"done":true,"observedGeneration":1,"readyReplicas":2,"replicas":2,"updatedReplicas":2}
$ kubectl get pods -o jsonpath='{.items[*].metadata.uid}' | diff - uids && kubectl rollout history sts/db
  statefulset.apps/db
  REVISION CHANGE-CAUSE
  2 <none>
