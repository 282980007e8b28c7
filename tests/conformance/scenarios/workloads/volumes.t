# Claims bind to the volumes that suit them, both are protected while in use, and a released volume is kept.
$ cat > make <<'EOF'
> volume() { jq -n "{apiVersion: \"v1\", kind: \"PersistentVolume\", metadata: {name: \"$1\", labels: {disk: \"$1\"}},
>   spec: ({capacity: {storage: \"$2\"}, accessModes: [\"ReadWriteOnce\"], storageClassName: \"manual\", hostPath: {path: \"/srv/$1\"}} + {$3})}" | kubectl create -f -; }
> claim() { jq -n "{apiVersion: \"v1\", kind: \"PersistentVolumeClaim\", metadata: {name: \"$1\"},
>   spec: ({resources: {requests: {storage: \"$2\"}}, accessModes: [\"ReadWriteOnce\"], storageClassName: \"manual\"} + {$3})}" | kubectl create -f -; }
> events() { kubectl get events --field-selector=involvedObject.name=$1 -o jsonpath='{range .items[*]}{.type} {.reason} {.source.component} {.message}{"\n"}{end}' | sort -u; }
> EOF
> . ./make; volume small 1Gi; volume medium 5Gi; volume large 9Gi; volume shared 2Gi 'accessModes: ["ReadWriteOnce", "ReadWriteMany"]'
  persistentvolume/small created
  persistentvolume/medium created
  persistentvolume/large created
  persistentvolume/shared created
~ kubectl get pv
  NAME CAPACITY ACCESS MODES RECLAIM POLICY STATUS CLAIM STORAGECLASS VOLUMEATTRIBUTESCLASS REASON AGE
  large 9Gi RWO Retain Available manual <unset> <age>
  medium 5Gi RWO Retain Available manual <unset> <age>
  shared 2Gi RWO,RWX Retain Available manual <unset> <age>
  small 1Gi RWO Retain Available manual <unset> <age>

# The smallest that is large enough wins, among those with the fewest access modes; a selector narrows the choice.
$ . ./make; claim data 2Gi; claim picky 1Gi 'selector: {matchLabels: {disk: "large"}}'
  persistentvolumeclaim/data created
  persistentvolumeclaim/picky created
~ kubectl get pvc
  NAME STATUS VOLUME CAPACITY ACCESS MODES STORAGECLASS VOLUMEATTRIBUTESCLASS AGE
  data Bound medium 5Gi RWO manual <unset> <age>
  picky Bound large 9Gi RWO manual <unset> <age>
~ kubectl get pvc/data pv/medium -o json | jq -cS '.items[] | [.metadata.annotations, .metadata.finalizers, (.spec.claimRef // {} | keys), (.status | del(.lastPhaseTransitionTime))]'
  [{"pv.kubernetes.io/bind-completed":"yes","pv.kubernetes.io/bound-by-controller":"yes"},["kubernetes.io/pvc-protection"],[],{"accessModes":["ReadWriteOnce"],"capacity":{"storage":"5Gi"},"phase":"Bound"}]
  [{"pv.kubernetes.io/bound-by-controller":"yes"},["kubernetes.io/pv-protection"],["apiVersion","kind","name","namespace","resourceVersion","uid"],{"phase":"Bound"}]

# A claim that cannot be bound says why, and is bound when a volume for it comes.
$ . ./make; claim huge 50Gi; claim classless 1Gi 'storageClassName: ""'; claim named 3Gi 'volumeName: "small"'; claim late 1Gi 'volumeName: "medium"'
  persistentvolumeclaim/huge created
  persistentvolumeclaim/classless created
  persistentvolumeclaim/named created
  persistentvolumeclaim/late created
~ . ./make; for name in huge classless named late; do events $name; done
  Warning ProvisioningFailed persistentvolume-controller storageclass.storage.k8s.io "manual" not found
  Normal FailedBinding persistentvolume-controller no persistent volumes available for this claim and no storage class is set
  Warning VolumeMismatch persistentvolume-controller Cannot bind to requested volume "small": requested PV is too small
  Warning FailedBinding persistentvolume-controller volume "medium" already bound to a different claim.
$ . ./make; volume vast 60Gi
  persistentvolume/vast created
~ kubectl get pvc huge
  NAME STATUS VOLUME CAPACITY ACCESS MODES STORAGECLASS VOLUMEATTRIBUTESCLASS AGE
  huge Bound vast 60Gi RWO manual <unset> <age>
$ kubectl patch pvc huge -p '{"spec":{"resources":{"requests":{"storage":"70Gi"}}}}'
  Error from server (Forbidden): persistentvolumeclaims "huge" is forbidden: only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize
  [1]

# A claim that a Pod uses outlasts its deletion, and so does its volume.
$ kubectl run user --image=busybox:1.36 --overrides='{"spec":{"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"data"}}]}}'
  pod/user created
$ kubectl wait pod/user --for=condition=Ready --timeout=30s
  pod/user condition met
$ kubectl delete pvc/data pv/medium --wait=false
  persistentvolumeclaim "data" deleted from default namespace
  persistentvolume "medium" deleted
= kubectl get pvc/data pv/medium
  NAME STATUS VOLUME CAPACITY ACCESS MODES STORAGECLASS VOLUMEATTRIBUTESCLASS AGE
  persistentvolumeclaim/data Terminating medium 5Gi RWO manual <unset> <age>
  NAME CAPACITY ACCESS MODES RECLAIM POLICY STATUS CLAIM STORAGECLASS VOLUMEATTRIBUTESCLASS REASON AGE
  persistentvolume/medium 5Gi RWO Retain Terminating default/data manual <unset> <age>
$ kubectl delete pod user
  pod "user" deleted from default namespace
~ kubectl get pvc/data pv/medium --ignore-not-found -o name | wc -l
  0

# With Retain a volume is Released, and Available again once its claimRef is cleared.
$ kubectl delete pvc picky
  persistentvolumeclaim "picky" deleted from default namespace
~ kubectl get pv large
  NAME CAPACITY ACCESS MODES RECLAIM POLICY STATUS CLAIM STORAGECLASS VOLUMEATTRIBUTESCLASS REASON AGE
  large 9Gi RWO Retain Released default/picky manual <unset> <age>
$ kubectl patch pv large -p '{"spec":{"claimRef":null}}'
  persistentvolume/large patched
~ kubectl get pv large
  NAME CAPACITY ACCESS MODES RECLAIM POLICY STATUS CLAIM STORAGECLASS VOLUMEATTRIBUTESCLASS REASON AGE
  large 9Gi RWO Retain Available manual <unset> <age>

# A claim whose volume is torn away is Lost.
$ kubectl delete pv vast --wait=false && kubectl patch pv vast -p '{"metadata":{"finalizers":null}}'
  persistentvolume "vast" deleted
  persistentvolume/vast patched
~ kubectl get pvc huge; . ./make; events huge | grep Lost
  NAME STATUS VOLUME CAPACITY ACCESS MODES STORAGECLASS VOLUMEATTRIBUTESCLASS AGE
  huge Lost vast 0 manual <unset> <age>
  Warning ClaimLost persistentvolume-controller Bound claim has lost its PersistentVolume. Data on the volume is lost!

# With WaitForFirstConsumer, a claim is bound to a volume on its Pod's node.
$ kubectl create -f - <<EOF
> apiVersion: storage.k8s.io/v1
> kind: StorageClass
> metadata: {name: local}
> provisioner: kubernetes.io/no-provisioner
> volumeBindingMode: WaitForFirstConsumer
> EOF
> . ./make; for node in 1 2; do
>   volume local-$node 1Gi 'storageClassName: "local", nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: "kubernetes.io/hostname", operator: "In", values: ["node-'$node'"]}]}]}}'
> done; for name in near any; do claim $name 1Gi 'storageClassName: "local"'; done
  storageclass.storage.k8s.io/local created
  persistentvolume/local-1 created
  persistentvolume/local-2 created
  persistentvolumeclaim/near created
  persistentvolumeclaim/any created
~ kubectl get pvc near; . ./make; events near
  NAME STATUS VOLUME CAPACITY ACCESS MODES STORAGECLASS VOLUMEATTRIBUTESCLASS AGE
  near Pending local <unset> <age>
  Normal WaitForFirstConsumer persistentvolume-controller waiting for first consumer to be created before binding
$ kubectl run near --image=busybox:1.36 --overrides='{"spec":{"nodeSelector":{"kubernetes.io/hostname":"node-2"},"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"near"}}]}}'
  pod/near created
$ kubectl wait pod/near --for=condition=Ready --timeout=30s
  pod/near condition met
$ kubectl run any --image=busybox:1.36 --overrides='{"spec":{"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"any"}}]}}'
  pod/any created
~ kubectl get pvc near any; kubectl get pods -o custom-columns=NAME:.metadata.name,NODE:.spec.nodeName,PHASE:.status.phase
  NAME STATUS VOLUME CAPACITY ACCESS MODES STORAGECLASS VOLUMEATTRIBUTESCLASS AGE
  near Bound local-2 1Gi RWO local <unset> <age>
  any Bound local-1 1Gi RWO local <unset> <age>
  NAME NODE PHASE
  any node-1 Running
  near node-2 Running

# An ephemeral volume gets a claim that goes with its Pod.
$ kubectl run scratch --image=busybox:1.36 --overrides='{"spec":{"volumes":[{"name":"tmp","ephemeral":{"volumeClaimTemplate":{"spec":{"storageClassName":"manual","accessModes":["ReadWriteMany"],"resources":{"requests":{"storage":"1Gi"}}}}}}]}}'
  pod/scratch created
$ kubectl wait pod/scratch --for=condition=Ready --timeout=30s
  pod/scratch condition met
$ kubectl get pvc scratch-tmp -o json | jq -c '[.spec.volumeName, (.metadata.ownerReferences[] | .kind, .name)]'
  ["shared","Pod","scratch"]
$ kubectl delete pod scratch --cascade=foreground
  pod "scratch" deleted from default namespace
~ kubectl get pv shared
  NAME CAPACITY ACCESS MODES RECLAIM POLICY STATUS CLAIM STORAGECLASS VOLUMEATTRIBUTESCLASS REASON AGE
  shared 2Gi RWO,RWX Retain Released default/scratch-tmp manual <unset> <age>
