# reference flags: --webhooks
# Webhooks are asked about reviews, TokenRequests and connections. Policies are asked about all but the reviews.
$ $FILES/webhook; kubectl create serviceaccount robot
> $FILES/hook Validating guard deny x '.rules = [{apiGroups: ["*"], apiVersions: ["*"], operations: ["CREATE", "CONNECT"], resources: [
>   "tokenreviews", "selfsubjectreviews", "subjectaccessreviews", "localsubjectaccessreviews", "selfsubjectaccessreviews", "selfsubjectrulesreviews",
>   "serviceaccounts/token", "pods/exec", "pods/attach", "pods/portforward", "pods/proxy", "services/proxy", "nodes/proxy"]}]
>   | .matchConditions = [{name: "mine", expression: "request.userInfo.username == \"admin\""}]'
> cat > ask <<'EOF'
> : > calls.jsonl; $FILES/request "$1" -H 'Content-Type: application/json' -d "$2"; jq -r '.message // empty' reply
> jq -cS '[.operation, .resource.resource, .subResource, .namespace, .name, .kind.kind, .options.kind,
>   (.object | del(.metadata.managedFields, .metadata.creationTimestamp, .spec.audiences))]' calls.jsonl
> EOF
  serviceaccount/robot created
  validatingwebhookconfiguration.admissionregistration.k8s.io/guard created
~ sh ask /apis/authentication.k8s.io/v1/tokenreviews '{"spec": {"token": "x"}}'
  403
  admission webhook "guard.example.com" denied the request: not today
  ["CREATE","tokenreviews",null,null,null,"TokenReview","CreateOptions",{"apiVersion":"authentication.k8s.io/v1","kind":"TokenReview","metadata":{},"spec":{"token":"x"},"status":{"user":{}}}]
$ sh ask /apis/authentication.k8s.io/v1/tokenreviews '{}'
  400
  token is required for TokenReview in authentication
$ sh ask /apis/authentication.k8s.io/v1/selfsubjectreviews '{}'
  403
  admission webhook "guard.example.com" denied the request: not today
  ["CREATE","selfsubjectreviews",null,null,null,"SelfSubjectReview","CreateOptions",{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview","metadata":{},"status":{"userInfo":{}}}]
$ sh ask /apis/authorization.k8s.io/v1/selfsubjectrulesreviews '{"spec": {"namespace": "default"}}'
  403
  admission webhook "guard.example.com" denied the request: not today
  ["CREATE","selfsubjectrulesreviews",null,null,null,"SelfSubjectRulesReview","CreateOptions",{"apiVersion":"authorization.k8s.io/v1","kind":"SelfSubjectRulesReview","metadata":{},"spec":{"namespace":"default"},"status":{"incomplete":false,"nonResourceRules":null,"resourceRules":null}}]
$ sh ask /apis/authorization.k8s.io/v1/subjectaccessreviews '{"spec": {"user": "ann", "resourceAttributes": {"verb": "get"}}}'
  403
  admission webhook "guard.example.com" denied the request: not today
  ["CREATE","subjectaccessreviews",null,null,null,"SubjectAccessReview","CreateOptions",{"apiVersion":"authorization.k8s.io/v1","kind":"SubjectAccessReview","metadata":{},"spec":{"resourceAttributes":{"verb":"get"},"user":"ann"},"status":{"allowed":false}}]
$ sh ask /apis/authorization.k8s.io/v1/subjectaccessreviews '{"spec": {"resourceAttributes": {"verb": "get"}}}'
  422
  .authorization.k8s.io "" is invalid: spec.user: Invalid value: "": at least one of user or group must be specified
$ sh ask /apis/authorization.k8s.io/v1/namespaces/absent/localsubjectaccessreviews '{"spec": {"user": "ann", "resourceAttributes": {"namespace": "absent"}}}'
  403
  admission webhook "guard.example.com" denied the request: not today
  ["CREATE","localsubjectaccessreviews",null,"absent",null,"LocalSubjectAccessReview","CreateOptions",{"apiVersion":"authorization.k8s.io/v1","kind":"LocalSubjectAccessReview","metadata":{"namespace":"absent"},"spec":{"resourceAttributes":{"namespace":"absent"},"user":"ann"},"status":{"allowed":false}}]
$ sh ask /api/v1/namespaces/default/serviceaccounts/robot/token '{}'
  403
  admission webhook "guard.example.com" denied the request: not today
  ["CREATE","serviceaccounts","token","default","robot","TokenRequest","CreateOptions",{"apiVersion":"authentication.k8s.io/v1","kind":"TokenRequest","metadata":{"name":"robot","namespace":"default","uid":"<uid>"},"spec":{"boundObjectRef":null,"expirationSeconds":3600},"status":{"expirationTimestamp":null,"token":""}}]
$ sh ask /api/v1/namespaces/default/serviceaccounts/absent/token '{}'
  404
  serviceaccounts "absent" not found
$ sh ask /api/v1/namespaces/absent/serviceaccounts/robot/token '{}'
  404
  namespaces "absent" not found
$ sh ask '/api/v1/namespaces/default/pods/absent/exec?command=ls&command=-l&container=main&stdout=true&tty=1&stdin=false'
  403
  admission webhook "guard.example.com" denied the request: not today
  ["CONNECT","pods","exec","default","absent","PodExecOptions",null,{"apiVersion":"v1","command":["ls","-l"],"container":"main","kind":"PodExecOptions","stdout":true,"tty":true}]
$ sh ask /api/v1/namespaces/default/pods/absent/attach
  403
  admission webhook "guard.example.com" denied the request: not today
  ["CONNECT","pods","attach","default","absent","PodAttachOptions",null,{"apiVersion":"v1","kind":"PodAttachOptions"}]
$ sh ask '/api/v1/namespaces/default/pods/absent/portforward?ports=80,81'
  403
  admission webhook "guard.example.com" denied the request: not today
  ["CONNECT","pods","portforward","default","absent","PodPortForwardOptions",null,{"apiVersion":"v1","kind":"PodPortForwardOptions","ports":[80,81]}]
$ sh ask /api/v1/namespaces/default/pods/absent/proxy/some/path
  403
  admission webhook "guard.example.com" denied the request: not today
  ["CONNECT","pods","proxy","default","absent","PodProxyOptions",null,{"apiVersion":"v1","kind":"PodProxyOptions","path":"/some/path"}]
$ sh ask /api/v1/namespaces/default/services/absent:80/proxy/
  403
  admission webhook "guard.example.com" denied the request: not today
  ["CONNECT","services","proxy","default","absent:80","ServiceProxyOptions",null,{"apiVersion":"v1","kind":"ServiceProxyOptions","path":"/"}]
$ sh ask /api/v1/nodes/absent/proxy
  403
  admission webhook "guard.example.com" denied the request: not today
  ["CONNECT","nodes","proxy",null,"absent","NodeProxyOptions",null,{"apiVersion":"v1","kind":"NodeProxyOptions"}]
$ kubectl delete validatingwebhookconfiguration guard
> patch=$(echo -n '[{"op":"add","path":"/spec/expirationSeconds","value":700}]' | basenc --base64url -w0)
> $FILES/hook Mutating shorten "patch/$patch" serviceaccounts/token; $FILES/hook Validating careful warn serviceaccounts/token
  validatingwebhookconfiguration.admissionregistration.k8s.io "guard" deleted
  mutatingwebhookconfiguration.admissionregistration.k8s.io/shorten created
  validatingwebhookconfiguration.admissionregistration.k8s.io/careful created
~ kubectl create token robot -o jsonpath='{.spec.expirationSeconds}'
  Warning: mind the step
  700
$ kubectl delete mutatingwebhookconfiguration/shorten validatingwebhookconfiguration/careful; kubectl create -f - <<EOF
> {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: guard}, spec: {
>   matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: [tokenreviews, serviceaccounts/token, pods/exec]}]},
>   validations: [{expression: "request.operation == 'CONNECT' ? object.command[0] != 'sh' : object.spec.expirationSeconds != 3600"}]}}
> ---
> {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: guard}, spec: {policyName: guard, validationActions: [Deny]}}
> EOF
  mutatingwebhookconfiguration.admissionregistration.k8s.io "shorten" deleted
  validatingwebhookconfiguration.admissionregistration.k8s.io "careful" deleted
  validatingadmissionpolicy.admissionregistration.k8s.io/guard created
  validatingadmissionpolicybinding.admissionregistration.k8s.io/guard created
~ kubectl create token robot >/dev/null
  error: failed to create token: serviceaccounts "robot" is forbidden: ValidatingAdmissionPolicy 'guard' with binding 'guard' denied request: failed expression: request.operation == 'CONNECT' ? object.command[0] != 'sh' : object.spec.expirationSeconds != 3600
  [1]
$ sh ask '/api/v1/namespaces/default/pods/absent/exec?command=sh'
  422
  pods "absent" is forbidden: ValidatingAdmissionPolicy 'guard' with binding 'guard' denied request: failed expression: request.operation == 'CONNECT' ? object.command[0] != 'sh' : object.spec.expirationSeconds != 3600
$ sh ask /apis/authentication.k8s.io/v1/tokenreviews '{"spec": {"token": "x"}}'
  201

# An access review's selectors are validated.
$ for selectors in '"fieldSelector": {}, "labelSelector": {}' \
>   '"fieldSelector": {"rawSelector": "a=b", "requirements": [{"key": "a", "operator": "Exists"}]}, "labelSelector": {"rawSelector": "a=b", "requirements": [{"key": "a", "operator": "Exists"}]}' \
>   '"fieldSelector": {"requirements": [{"operator": "In"}, {"key": "a", "operator": "Exists", "values": ["b"]}, {"key": "a", "operator": "Odd"}]}' \
>   '"labelSelector": {"requirements": [{"key": "a", "operator": "NotIn"}, {"key": "-", "operator": "DoesNotExist", "values": ["-"]}, {"key": "a", "operator": "Odd"}]}' \
>   '"fieldSelector": {"rawSelector": "a=b"}, "labelSelector": {"requirements": [{"key": "a", "operator": "Odd"}]}'; do
>   sh ask /apis/authorization.k8s.io/v1/selfsubjectaccessreviews "{\"spec\": {\"resourceAttributes\": {$selectors}}}"
> done
  422
  .authorization.k8s.io "" is invalid: [spec.resourceAttributes.fieldSelector.requirements: Required value: when spec.resourceAttributes.fieldSelector is specified, requirements or rawSelector is required, spec.resourceAttributes.labelSelector.requirements: Required value: when spec.resourceAttributes.labelSelector is specified, requirements or rawSelector is required]
  422
  .authorization.k8s.io "" is invalid: [spec.resourceAttributes.fieldSelector.rawSelector: Invalid value: "a=b": may not specified at the same time as requirements, spec.resourceAttributes.labelSelector.rawSelector: Invalid value: "a=b": may not specified at the same time as requirements]
  422
  .authorization.k8s.io "" is invalid: [spec.resourceAttributes.fieldSelector.requirements[0].key: Required value: must be specified, spec.resourceAttributes.fieldSelector.requirements[0].values: Required value: must be specified when `operator` is 'In' or 'NotIn', spec.resourceAttributes.fieldSelector.requirements[1].values: Forbidden: may not be specified when `operator` is 'Exists' or 'DoesNotExist']
  422
  .authorization.k8s.io "" is invalid: [spec.resourceAttributes.labelSelector.requirements[0].values: Required value: must be specified when `operator` is 'In' or 'NotIn', spec.resourceAttributes.labelSelector.requirements[1].values: Forbidden: may not be specified when `operator` is 'Exists' or 'DoesNotExist', spec.resourceAttributes.labelSelector.requirements[1].key: Invalid value: "-": name part must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyName', or 'my.name', or '123-abc', regex used for validation is '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]'), spec.resourceAttributes.labelSelector.requirements[1].values[0]: Invalid value: "-": a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyValue', or 'my_value', or '12345', regex used for validation is '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')]
  201

# A Pod's token for 3,607 seconds lasts a year, if it is for the API.
$ kubectl run web --image=web:1 --overrides='{"spec": {"serviceAccountName": "robot"}}'
> for more in '' --audience=vault; do
>   kubectl create token robot --duration=3607s --bound-object-kind=Pod --bound-object-name=web $more -o json | jq -c '
>     (.status.token | split(".")[1] | gsub("-"; "+") | gsub("_"; "/") | @base64d | fromjson) as $claims
>     | [$claims.exp, $claims["kubernetes.io"].warnafter // $claims.iat, (.status.expirationTimestamp | fromdate)] | map((. - $claims.iat) / 100 | round)'
> done
  pod/web created
  [315360,36,36]
  [36,0,36]
