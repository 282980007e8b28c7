# A policy can ask the authorizer about the user, and a controller that it denies goes on once a parameter changes.
$ kubectl create configmap gate --from-literal=state=shut
> kubectl create role writer --verb=create --resource=configmaps; kubectl create rolebinding writer --role=writer --user=ann
> kubectl create -f - <<EOF
> apiVersion: admissionregistration.k8s.io/v1
> kind: ValidatingAdmissionPolicy
> metadata: {name: readers}
> spec:
>   matchConstraints:
>     resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
>   variables: [{name: mayRead, expression: 'authorizer.requestResource.check("get").allowed()'}]
>   validations: [{expression: variables.mayRead, reason: Forbidden, messageExpression: 'request.userInfo.username + " may not read it"'}]
> ---
> apiVersion: admissionregistration.k8s.io/v1
> kind: ValidatingAdmissionPolicy
> metadata: {name: gate}
> spec:
>   paramKind: {apiVersion: v1, kind: ConfigMap}
>   matchConstraints:
>     resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
>   validations: [{expression: 'params.data.state == "open"', messageExpression: '"shut to " + request.operation'}]
> ---
> apiVersion: admissionregistration.k8s.io/v1
> kind: ValidatingAdmissionPolicyBinding
> metadata: {name: readers}
> spec: {policyName: readers, validationActions: [Deny]}
> ---
> apiVersion: admissionregistration.k8s.io/v1
> kind: ValidatingAdmissionPolicyBinding
> metadata: {name: gate}
> spec: {policyName: gate, validationActions: [Deny], paramRef: {name: gate, parameterNotFoundAction: Deny}}
> EOF
  configmap/gate created
  role.rbac.authorization.k8s.io/writer created
  rolebinding.rbac.authorization.k8s.io/writer created
  validatingadmissionpolicy.admissionregistration.k8s.io/readers created
  validatingadmissionpolicy.admissionregistration.k8s.io/gate created
  validatingadmissionpolicybinding.admissionregistration.k8s.io/readers created
  validatingadmissionpolicybinding.admissionregistration.k8s.io/gate created
~ kubectl create configmap note --as ann --dry-run=server
  error: failed to create configmap: configmaps "note" is forbidden: ValidatingAdmissionPolicy 'readers' with binding 'readers' denied request: ann may not read it
  [1]
$ kubectl create role reader --verb=get --resource=configmaps --resource-name=note; kubectl create rolebinding reader --role=reader --user=ann
  role.rbac.authorization.k8s.io/reader created
  rolebinding.rbac.authorization.k8s.io/reader created
~ kubectl create configmap note --as ann --dry-run=server
  configmap/note created (server dry run)
~ kubectl run tried --image=app:1 --dry-run=server
  The pods "tried" is invalid: : ValidatingAdmissionPolicy 'gate' with binding 'gate' denied request: shut to CREATE
  [1]
$ kubectl create deployment web --image=web:1 --replicas=2
  deployment.apps/web created
~ kubectl get rs -o json | jq -r '.items[0].status.conditions[]? | "\(.type) \(.reason) \(.message)"'
  ReplicaFailure FailedCreate pods "web-<hash>-<id>" is forbidden: ValidatingAdmissionPolicy 'gate' with binding 'gate' denied request: shut to CREATE
$ kubectl patch configmap gate -p '{"data": {"state": "open"}}'
  configmap/gate patched
~ kubectl get deployment web -o jsonpath='{.status.readyReplicas}'
  2
