# The rarer cases of the ServiceAccount and RuntimeClass plugins, and what admission adds to other kinds.
$ cat > try <<'EOF'
> # try POD FILTER: a dry run of a Pod that differs so from the plainest.
> jq -n "{apiVersion: \"v1\", kind: \"Pod\", metadata: {name: \"tried\"}, spec: {containers: [{name: \"main\", image: \"app:1\"}]}} * $1" |
>   kubectl create --dry-run=server -o json -f - 2> errors | jq -cS "$2"
> grep -v '^Warning' errors | sed 's/.*"STDIN": //'
> true
> EOF
> kubectl create -f - <<EOF
> {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "strict", "annotations": {"kubernetes.io/enforce-mountable-secrets": "true"}},
>  "secrets": [{"name": "own"}], "automountServiceAccountToken": false}
> {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "box"}, "handler": "box", "overhead": {"podFixed": {"memory": "1Gi"}},
>  "scheduling": {"nodeSelector": {"pool": "box"}, "tolerations": [{"key": "box", "operator": "Exists"}, {"key": "slow", "value": "yes"}]}}
> EOF
  Warning: metadata.annotations[kubernetes.io/enforce-mountable-secrets]: deprecated in v1.32+; prefer separate namespaces to isolate access to mounted secrets
  serviceaccount/strict created
  runtimeclass.node.k8s.io/box created
~ bash try '{spec: {serviceAccountName: "strict", automountServiceAccountToken: true, volumes: [{name: "a", secret: {secretName: "own"}}]}}' '[.spec.volumes[].name]'
  ["a","kube-api-access-<id>"]
$ bash try '{spec: {serviceAccountName: "strict", volumes: [{name: "a", secret: {secretName: "other"}}]}}' .
> bash try '{spec: {serviceAccountName: "strict", initContainers: [{name: "first", image: "a", env: [{name: "KEY", valueFrom: {secretKeyRef: {name: "other", key: "a"}}}]}]}}' .
> bash try '{spec: {serviceAccountName: "strict", containers: [{name: "main", image: "a", envFrom: [{secretRef: {name: "other"}}]}]}}' .
> bash try '{spec: {serviceAccountName: "strict", imagePullSecrets: [{name: "own"}]}}' .
  pods "tried" is forbidden: volume with secret.secretName="other" is not allowed because service account strict does not reference that secret
  pods "tried" is forbidden: init container first with envVar KEY referencing secret.secretName="other" is not allowed because service account strict does not reference that secret
  pods "tried" is forbidden: container main with envFrom referencing secret.secretName="other" is not allowed because service account strict does not reference that secret
  pods "tried" is forbidden: imagePullSecrets[0].name="own" is not allowed because service account strict does not reference that imagePullSecret

# A container that mounts something at the token's path keeps that, and a Pod that has a token volume gets no second one.
$ bash try '{spec: {volumes: [{name: "own", emptyDir: {}}], containers: [{name: "main", image: "a", volumeMounts: [{name: "own", mountPath: "/var/run/secrets/kubernetes.io/serviceaccount"}]}]}}' '[.spec.volumes[].name]'
> bash try '{spec: {volumes: [{name: "kube-api-access-mine", emptyDir: {}}], initContainers: [{name: "first", image: "a"}]}}' '.spec | [.volumes, .initContainers[0].volumeMounts]'
  ["own"]
  [[{"emptyDir":{},"name":"kube-api-access-mine"}],[{"mountPath":"/var/run/secrets/kubernetes.io/serviceaccount","name":"kube-api-access-mine","readOnly":true}]]
$ mirror='metadata: {annotations: {"kubernetes.io/config.mirror": "a"}}'
> bash try "{$mirror"', spec: {nodeName: "node-0"}}' '.spec | [.serviceAccountName, .volumes]'
> bash try "{$mirror"', spec: {nodeName: "node-0", serviceAccountName: "default"}}' .
> bash try "{$mirror"', spec: {nodeName: "node-0", imagePullSecrets: [{name: "a"}]}}' .
> bash try "{$mirror"', spec: {nodeName: "node-0", volumes: [{name: "a", projected: {sources: [{serviceAccountToken: {path: "a"}}]}}]}}' .
  [null,null]
  pods "tried" is forbidden: a mirror pod may not reference service accounts
  pods "tried" is forbidden: a mirror pod may not reference secrets
  pods "tried" is forbidden: a mirror pod may not use ServiceAccountToken volume projections

$ bash try '{spec: {runtimeClassName: "box", overhead: {memory: "1073741824"}, nodeSelector: {a: "b"}, tolerations: [{key: "box", value: "a"}, {key: "slow", value: "yes"}]}}' '.spec | [.overhead, .nodeSelector, .tolerations]'
> bash try '{spec: {runtimeClassName: "box", overhead: {memory: "2Gi"}}}' .
> bash try '{spec: {runtimeClassName: "box", nodeSelector: {pool: "other"}}}' .
> bash try '{spec: {overhead: {memory: "2Gi"}}}' .
  [{"memory":"1Gi"},{"a":"b","pool":"box"},[{"key":"slow","value":"yes"},{"effect":"NoExecute","key":"node.kubernetes.io/not-ready","operator":"Exists","tolerationSeconds":300},{"effect":"NoExecute","key":"node.kubernetes.io/unreachable","operator":"Exists","tolerationSeconds":300},{"key":"box","operator":"Exists"}]]
  pods "tried" is forbidden: pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead
  pods "tried" is forbidden: conflict: runtimeClass.scheduling.nodeSelector[pool] = box; pod.spec.nodeSelector[pool] = other
  pods "tried" is forbidden: pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead

$ echo '{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "new"}}' | kubectl create --dry-run=server -f - -o jsonpath='{.spec.taints}'
  [{"effect":"NoSchedule","key":"node.kubernetes.io/not-ready"}]

# A VolumeAttributesClass stays while a claim names it.
$ kubectl create -f - -o jsonpath='{.metadata.finalizers}{"\n"}' <<EOF
> {"apiVersion": "storage.k8s.io/v1", "kind": "VolumeAttributesClass", "metadata": {"name": "fast"}, "driverName": "example.com", "parameters": {"a": "b"}}
> {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"},
>  "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": "", "volumeAttributesClassName": "fast"}}
> EOF
  ["kubernetes.io/vac-protection"]
  ["kubernetes.io/pvc-protection"]
$ kubectl delete volumeattributesclass fast --wait=false
  volumeattributesclass.storage.k8s.io "fast" deleted
= kubectl get volumeattributesclass -o name
  volumeattributesclass.storage.k8s.io/fast
$ kubectl delete pvc data
  persistentvolumeclaim "data" deleted from default namespace
~ kubectl get volumeattributesclass
  No resources found

# Pod Security's labels are all checked, and Pods that break a new level alike are named together.
$ kubectl label namespace default pod-security.kubernetes.io/warn=Baseline pod-security.kubernetes.io/audit-version=v1.01 pod-security.kubernetes.io/other=a
  The Namespace "default" is invalid:
  * metadata.labels[pod-security.kubernetes.io/audit-version]: Invalid value: "v1.01": must be "latest" or "v1.x"
  * metadata.labels[pod-security.kubernetes.io/warn]: Invalid value: "Baseline": must be one of privileged, baseline, restricted
  [1]
$ for name in a b c; do kubectl run $name --image=app:1; done; kubectl run d --image=app:1 --privileged
  pod/a created
  pod/b created
  pod/c created
  pod/d created
$ kubectl label namespace default pod-security.kubernetes.io/enforce=restricted pod-security.kubernetes.io/enforce-version=v1.7
  Warning: existing pods in namespace "default" violate the new PodSecurity enforce level "restricted:v1.7"
  Warning: a (and 2 other pods): runAsNonRoot != true
  Warning: d: privileged, runAsNonRoot != true
  namespace/default labeled
$ kubectl set image pod/a a=app:2
  error: failed to patch image update to pod template: pods "a" is forbidden: violates PodSecurity "restricted:v1.7": runAsNonRoot != true (pod or container "a" must set securityContext.runAsNonRoot=true)
  [1]
$ kubectl create cronjob often --image=app:1 --schedule='0 0 1 1 *'
  Warning: would violate PodSecurity "restricted:v1.7": runAsNonRoot != true (pod or container "often" must set securityContext.runAsNonRoot=true)
  cronjob.batch/often created
