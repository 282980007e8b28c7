# An apply conflicts with what a controller has written, and leaves the rest of that alone.
$ cat > web.yaml <<EOF
> apiVersion: apps/v1
> kind: Deployment
> metadata: {name: web, annotations: {team: shop}}
> spec:
>   selector: {matchLabels: {app: web}}
>   template:
>     metadata: {labels: {app: web}}
>     spec: {containers: [{name: web, image: "web:1"}]}
> EOF
> kubectl apply --server-side --field-manager=gitops -f web.yaml
  deployment.apps/web serverside-applied
~ kubectl get deploy web -o jsonpath='{.status.availableReplicas}'
  1
$ kubectl get deploy,rs --show-managed-fields -o json | jq -c '.items[] | .kind, ([.metadata.managedFields[] | [.manager, .subresource, (.fieldsV1 | map_values(keys))]] | sort[])'
  "Deployment"
  ["gitops",null,{"f:metadata":["f:annotations"],"f:spec":["f:selector","f:template"]}]
  ["kube-controller-manager","status",{"f:metadata":["f:annotations"],"f:status":["f:availableReplicas","f:conditions","f:observedGeneration","f:readyReplicas","f:replicas","f:updatedReplicas"]}]
  "ReplicaSet"
  ["kube-controller-manager",null,{"f:metadata":["f:annotations","f:labels","f:ownerReferences"],"f:spec":["f:replicas","f:selector","f:template"]}]
  ["kube-controller-manager","status",{"f:status":["f:availableReplicas","f:fullyLabeledReplicas","f:observedGeneration","f:readyReplicas","f:replicas"]}]
$ sed 's|team: shop|deployment.kubernetes.io/revision: "7"|' web.yaml | kubectl apply --server-side --field-manager=gitops -f - 2>&1 | head -1
  error: Apply failed with 1 conflict: conflict with "kube-controller-manager" with subresource "status" using apps/v1: .metadata.annotations.deployment.kubernetes.io/revision
  [1]
$ sed 's|team: shop||' web.yaml | kubectl apply --server-side --field-manager=gitops -f - -o jsonpath='{.metadata.annotations}'
  {"deployment.kubernetes.io/revision":"1"}
