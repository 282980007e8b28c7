# A ReadWriteOncePod claim serves one Pod at a time, and a Pod waits for the ResourceClaims that it names.

$ kubectl apply -f - <<EOF
> apiVersion: v1
> kind: PersistentVolume
> metadata: {name: solo}
> spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOncePod], storageClassName: solo, csi: {driver: disk.test, volumeHandle: a}}
> ---
> apiVersion: v1
> kind: PersistentVolumeClaim
> metadata: {name: data}
> spec: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}, storageClassName: solo}
> ---
> apiVersion: scheduling.k8s.io/v1
> kind: PriorityClass
> metadata: {name: urgent}
> value: 100
> EOF
  persistentvolume/solo created
  persistentvolumeclaim/data created
  priorityclass.scheduling.k8s.io/urgent created
$ kubectl wait pvc/data --for=jsonpath={.status.phase}=Bound
  persistentvolumeclaim/data condition met
$ cat > pod <<'EOF'
> kubectl run "$1" --image=app:1 --overrides="{\"spec\": {$2}}"
> EOF
> echo '"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]' > mounts
$ sh pod first "$(cat mounts)" && kubectl wait pod/first --for=condition=Ready
  pod/first created
  pod/first condition met
$ sh pod second "$(cat mounts)"
  pod/second created
~ kubectl get pod second -o jsonpath='{.status.conditions[0].message}'
  0/3 nodes are available: 3 node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod. no new claims to deallocate, preemption: 0/3 nodes are available: 3 No preemption victims found for incoming pod.

# The claim is free once its Pod has gone.
$ kubectl delete pod first
  pod "first" deleted from default namespace
~ kubectl get pod second -o jsonpath='{.status.phase}'
  Running

# A Pod of higher priority takes it by preemption.
$ sh pod third "$(cat mounts), \"priorityClassName\": \"urgent\""
  pod/third created
~ kubectl get pods --no-headers -o custom-columns=:.metadata.name,:.status.phase
  third Running

$ sh pod named '"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]'
  pod/named created
~ kubectl get pod named -o jsonpath='{.status.conditions[0].reason}: {.status.conditions[0].message}'
  :
$ sh pod templated '"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "absent"}]'
  pod/templated created
~ kubectl get pod templated -o jsonpath='{.status.conditions[0].reason}: {.status.conditions[0].message}'
  :
$ kubectl apply -f - <<EOF
> apiVersion: resource.k8s.io/v1
> kind: ResourceClaim
> metadata: {name: gpu}
> spec: {devices: {requests: [{name: one, exactly: {deviceClassName: gpu}}]}}
> EOF
  resourceclaim.resource.k8s.io/gpu created
~ kubectl get pod named -o jsonpath='{.status.conditions[0].reason}: {.status.conditions[0].message}'
  Unschedulable: 0/3 nodes are available: request one: device class gpu does not exist. no new claims to deallocate, preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.
$ kubectl apply -f - <<EOF
> apiVersion: resource.k8s.io/v1
> kind: DeviceClass
> metadata: {name: gpu}
> spec: {}
> EOF
  deviceclass.resource.k8s.io/gpu created
~ kubectl get pod named -o jsonpath='{.status.conditions[0].reason}: {.status.conditions[0].message}'
  Unschedulable: 0/3 nodes are available: 3 cannot allocate all claims. still not schedulable, preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.
