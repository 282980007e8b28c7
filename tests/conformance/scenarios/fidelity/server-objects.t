# reference flags: --identities
# The objects that the API server keeps for itself, and the controllers' ServiceAccounts.
$ kubectl get apiservices -l kube-aggregator.kubernetes.io/automanaged=onstart -o json |
>   jq -r '.items[] | "\(.metadata.name) \(.spec.groupPriorityMinimum) \(.spec.versionPriority) \(.status.conditions[0].reason)"'
  v1. 18000 1 Local
  v1.admissionregistration.k8s.io 16700 15 Local
  v1.apiextensions.k8s.io 16700 15 Local
  v1.apps 17800 15 Local
  v1.authentication.k8s.io 17700 15 Local
  v1.authorization.k8s.io 17600 15 Local
  v1.autoscaling 17500 15 Local
  v1.batch 17400 15 Local
  v1.certificates.k8s.io 17300 15 Local
  v1.coordination.k8s.io 16500 15 Local
  v1.discovery.k8s.io 16200 15 Local
  v1.events.k8s.io 17750 15 Local
  v1.flowcontrol.apiserver.k8s.io 16100 21 Local
  v1.networking.k8s.io 17200 15 Local
  v1.node.k8s.io 16300 15 Local
  v1.policy 17100 15 Local
  v1.rbac.authorization.k8s.io 17000 15 Local
  v1.resource.k8s.io 16200 21 Local
  v1.scheduling.k8s.io 16600 15 Local
  v1.storage.k8s.io 16800 15 Local
  v2.autoscaling 17500 30 Local
$ kubectl get flowschemas | sort -s -k3,3n
  NAME PRIORITYLEVEL MATCHINGPRECEDENCE DISTINGUISHERMETHOD AGE MISSINGPL
  exempt exempt 1 <none> <age> ?
  probes exempt 2 <none> <age> ?
  system-leader-election leader-election 100 ByUser <age> ?
  system-node-high node-high 400 ByUser <age> ?
  system-nodes system 500 ByUser <age> ?
  kube-controller-manager workload-high 800 ByNamespace <age> ?
  kube-scheduler workload-high 800 ByNamespace <age> ?
  kube-system-service-accounts workload-high 900 ByNamespace <age> ?
  service-accounts workload-low 9000 ByUser <age> ?
  global-default global-default 9900 ByUser <age> ?
  catch-all catch-all 10000 ByUser <age> ?
$ kubectl get prioritylevelconfigurations
  NAME TYPE NOMINALCONCURRENCYSHARES QUEUES HANDSIZE QUEUELENGTHLIMIT AGE
  catch-all Limited 5 <none> <none> <none> <age>
  exempt Exempt <none> <none> <none> <none> <age>
  global-default Limited 20 128 6 50 <age>
  leader-election Limited 10 16 4 50 <age>
  node-high Limited 40 64 6 50 <age>
  system Limited 30 64 6 50 <age>
  workload-high Limited 40 128 6 50 <age>
  workload-low Limited 100 128 6 50 <age>
$ kubectl get flowschemas,prioritylevelconfigurations -o json | jq -cS '.items[] | [.metadata.annotations, .metadata.generation, .spec]' | md5sum
  8ed6440207906088e302a6843a71a8d1 -
$ kubectl -n kube-system get leases -l apiserver.kubernetes.io/identity=kube-apiserver -o json |
>   jq -c '.items[] | .metadata.name as $name | [($name | test("^apiserver-[a-z2-7]{26}$")), (.spec.holderIdentity | startswith($name + "_")), .spec.leaseDurationSeconds]'
  [true,true,3600]
~ kubectl -n kube-system get configmaps -o json | jq -c '.items[] | [.metadata.name, (.data | keys)]'
  ["extension-apiserver-authentication",["client-ca-file"]]
  ["kube-apiserver-legacy-service-account-token-tracking",["since"]]
  ["kube-root-ca.crt",["ca.crt"]]
$ kubectl -n kube-system get configmap extension-apiserver-authentication -o jsonpath='{.data.client-ca-file}' | openssl x509 -noout -ext basicConstraints | grep -o CA:TRUE
  CA:TRUE
~ kubectl -n kube-system get serviceaccounts -o name | cut -d/ -f2 | xargs
  attachdetach-controller certificate-controller clusterrole-aggregation-controller cronjob-controller daemon-set-controller default deployment-controller disruption-controller endpoint-controller endpointslice-controller endpointslicemirroring-controller ephemeral-volume-controller expand-controller generic-garbage-collector horizontal-pod-autoscaler job-controller legacy-service-account-token-cleaner namespace-controller node-controller persistent-volume-binder pod-garbage-collector pv-protection-controller pvc-protection-controller replicaset-controller replication-controller resource-claim-controller resourcequota-controller root-ca-cert-publisher service-account-controller service-cidrs-controller statefulset-controller ttl-after-finished-controller ttl-controller validatingadmissionpolicy-status-controller volumeattributesclass-protection-controller
$ kubectl -n kube-system create configmap extension-apiserver-authentication
  error: failed to create configmap: configmaps "extension-apiserver-authentication" already exists
  [1]
$ kubectl -n kube-system delete configmap extension-apiserver-authentication --wait=false
  configmap "extension-apiserver-authentication" deleted from kube-system namespace
~ kubectl -n kube-system get configmap extension-apiserver-authentication -o name
  configmap/extension-apiserver-authentication

# Each version that a definition serves has an APIService, for as long as any definition serves it.
$ define() { kubectl create -f - <<EOF
> {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: $1.example.com}, spec: {
>   group: example.com, scope: Namespaced, names: {kind: $2, plural: $1}, versions: [
>     {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}},
>     {name: v2, served: $3, storage: false, schema: {openAPIV3Schema: {type: object}}}]}}
> EOF
> }; define apps App false; define kites Kite true
  customresourcedefinition.apiextensions.k8s.io/apps.example.com created
  customresourcedefinition.apiextensions.k8s.io/kites.example.com created
~ kubectl get apiservices -l kube-aggregator.kubernetes.io/automanaged=true -o json | jq -cS '.items[] | [.metadata.name, .spec, .status.conditions[0].status]'
  ["v1.example.com",{"group":"example.com","groupPriorityMinimum":1000,"version":"v1","versionPriority":100},"True"]
  ["v2.example.com",{"group":"example.com","groupPriorityMinimum":1000,"version":"v2","versionPriority":100},"True"]
$ kubectl delete crd kites.example.com; kubectl delete apiservice v1.example.com --wait=false
  customresourcedefinition.apiextensions.k8s.io "kites.example.com" deleted
  apiservice.apiregistration.k8s.io "v1.example.com" deleted
~ kubectl get apiservices -l kube-aggregator.kubernetes.io/automanaged=true -o name
  apiservice.apiregistration.k8s.io/v1.example.com

# The API server owns a definition's status, and a controller a quota's.
$ kubectl create quota limits --hard=secrets=3
  resourcequota/limits created
~ kubectl get crd/apps.example.com quota/limits -o json --show-managed-fields | jq -cS '.items[].metadata.managedFields[] | select(.subresource) | [.manager, .fieldsV1]'
  ["kube-apiserver",{"f:status":{"f:acceptedNames":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}}]
  ["kube-controller-manager",{"f:status":{"f:hard":{".":{},"f:secrets":{}},"f:used":{".":{},"f:secrets":{}}}}]

# A definition with a built-in resource's name is established, and the built-in kind is still served.
$ kubectl create -f - <<EOF
> {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
>  metadata: {name: ingresses.networking.k8s.io, annotations: {api-approved.kubernetes.io: "unapproved, a test"}}, spec: {
>   group: networking.k8s.io, scope: Namespaced, names: {kind: Ingress, plural: ingresses},
>   versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
> EOF
  customresourcedefinition.apiextensions.k8s.io/ingresses.networking.k8s.io created
$ kubectl wait --for=condition=Established crd/ingresses.networking.k8s.io
  customresourcedefinition.apiextensions.k8s.io/ingresses.networking.k8s.io condition met
$ kubectl create ingress shop --rule=/=web:80; kubectl get ingress shop
  ingress.networking.k8s.io/shop created
  NAME CLASS HOSTS ADDRESS PORTS AGE
  shop <none> * 80 <age>
$ kubectl delete crd ingresses.networking.k8s.io; kubectl get ingresses -o name
  customresourcedefinition.apiextensions.k8s.io "ingresses.networking.k8s.io" deleted
  ingress.networking.k8s.io/shop
