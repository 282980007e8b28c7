# reference flags: --identities
# A controller needs the rights of its role.
$ kubectl get clusterrole system:controller:replicaset-controller -o json | jq 'del(.metadata.resourceVersion)' > role.json
> jq '(.rules[] | select(.resources == ["pods"]) | .verbs) -= ["create"]' role.json | kubectl replace -f -
> kubectl delete clusterrolebinding system:controller:endpoint-controller
  clusterrole.rbac.authorization.k8s.io/system:controller:replicaset-controller replaced
  clusterrolebinding.rbac.authorization.k8s.io "system:controller:endpoint-controller" deleted
~ kubectl auth can-i create pods --as=system:serviceaccount:kube-system:replicaset-controller
  no
  [1]
$ kubectl create deployment web --image=web:1; kubectl expose deployment web --port=80
  deployment.apps/web created
  service/web exposed
~ kubectl get replicasets -o jsonpath='{.items[*].status.conditions[*].message}'
  pods is forbidden: User "system:serviceaccount:kube-system:replicaset-controller" cannot create resource "pods" in API group "" in the namespace "default"
$ kubectl get pods -o name

# The other controllers go on.
$ kubectl create job once --image=once:1
  job.batch/once created
~ kubectl get job once -o jsonpath='{.status.succeeded}'
  1
$ kubectl replace -f role.json; kubectl scale deployment web --replicas=2
  clusterrole.rbac.authorization.k8s.io/system:controller:replicaset-controller replaced
  deployment.apps/web scaled
~ kubectl get deployment web -o jsonpath='{.status.readyReplicas}'
  2
~ kubectl get endpointslices -l kubernetes.io/service-name=web -o jsonpath='{.items[*].endpoints[*].conditions.ready}'
  true true
= kubectl get endpoints -l app=web -o name 2>/dev/null

# So does one whose work is a status.
$ kubectl delete clusterrole system:controller:resourcequota-controller; sleep 0.5; kubectl create quota limits --hard=secrets=3
  clusterrole.rbac.authorization.k8s.io "system:controller:resourcequota-controller" deleted
  resourcequota/limits created
= kubectl get quota limits -o jsonpath='{.status}'
  {}
