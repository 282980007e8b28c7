# What a ValidatingAdmissionPolicy must be like to be stored, what its status says, and what becomes of its failures.
$ cat > policy <<'EOF'
> # policy NAME SPEC [FLAG]: a policy about ConfigMaps with the label policy=NAME.
> jq -n --arg name $1 "{apiVersion: \"admissionregistration.k8s.io/v1\", kind: \"ValidatingAdmissionPolicy\", metadata: {name: \$name},
>   spec: ({matchConstraints: {objectSelector: {matchLabels: {policy: \$name}}, resourceRules: [
>     {apiGroups: [\"\"], apiVersions: [\"v1\"], operations: [\"*\"], resources: [\"configmaps\"]}]}} * $2)}" | kubectl create $3 -f -
> EOF
> cat > bind <<'EOF'
> jq -n --arg name $1 "{apiVersion: \"admissionregistration.k8s.io/v1\", kind: \"ValidatingAdmissionPolicyBinding\", metadata: {name: \$name},
>   spec: ({policyName: \$name, validationActions: [\"Deny\"]} * $2)}" | kubectl create -f -
> EOF
> cat > try <<'EOF'
> jq -n --arg name $1 '{apiVersion: "v1", kind: "ConfigMap", metadata: {name: "tried", labels: {policy: $name}}, data: {size: "5"}}' |
>   kubectl create --dry-run=server -f - 2>&1 | sed 's/.*"STDIN": //'
> EOF
$ bash policy a '{paramKind: {apiVersion: "a/b/c", kind: "Two Words"}, variables: [{name: "in", expression: "1"}, {name: " ", expression: " "}],
>   validations: [{expression: "true", message: " ", messageExpression: " "}, {expression: "1", message: "a\nb", messageExpression: "2"}],
>   auditAnnotations: [{key: "a", valueExpression: "1"}, {key: "a", valueExpression: " "}, {key: "a b", valueExpression: "null"}]}'
  The ValidatingAdmissionPolicy "a" is invalid:
  * spec.paramKind.apiVersion: Invalid value: "a/b/c": unexpected GroupVersion string: a/b/c
  * spec.paramKind.kind: Invalid value: "Two Words": may have mixed case, but should otherwise match: a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic character, and end with an alphanumeric character (e.g. 'my-name', or 'abc-123', regex used for validation is '[a-z]([-a-z0-9]*[a-z0-9])?')
  * spec.variables[0].name: Invalid value: "in": must be a valid CEL identifier
  * spec.variables[1].name: Required value: name is not specified
  * spec.variables[1].expression: Required value: expression is not specified
  * spec.validations[0].messageExpression: Invalid value: " ": must be non-empty if specified
  * spec.validations[0].message: Invalid value: " ": must be non-empty if specified
  * spec.validations[1].expression: Invalid value: "1": must evaluate to bool but got int
  * spec.validations[1].messageExpression: Invalid value: "2": must evaluate to string but got int
  * spec.validations[1].message: Invalid value: "a\nb": must not contain line breaks
  * spec.auditAnnotations[0].valueExpression: Invalid value: "1": must evaluate to one of [string null_type] but got int
  * spec.auditAnnotations[1].valueExpression: Required value: valueExpression is not specified
  * spec.auditAnnotations[1].key: Duplicate value: "a"
  * spec.auditAnnotations[2].key: Invalid value: "a/a b": name part must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyName', or 'my.name', or '123-abc', regex used for validation is '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')
  [1]
$ bash policy a '{matchConditions: [{name: "a", expression: "variables.a"}], variables: [{name: "a", expression: "true"}], validations: [{expression: "params.a == 1"}, {expression: "variables.b"}, {expression: "object.immutable"}]}'
  The ValidatingAdmissionPolicy "a" is invalid:
  * spec.matchConditions[0].expression: Invalid value: "variables.a": compilation failed: ERROR: <input>:1:1: undeclared reference to 'variables' (in container '')
   | variables.a
   | ^
  * spec.validations[0].expression: Invalid value: "params.a == 1": compilation failed: ERROR: <input>:1:1: undeclared reference to 'params' (in container '')
   | params.a == 1
   | ^
  * spec.validations[1].expression: Invalid value: "variables.b": compilation failed: ERROR: <input>:1:10: undefined field 'b'
   | variables.b
   | .........^
  * spec.validations[2].expression: Invalid value: "object.immutable": must evaluate to bool but got dyn
  [1]
$ bash policy a '{validations: [{expression: "variables.a", messageExpression: "string(authorizer)"}, {expression: "namespaceObject.metadata.uid == \"\""}]}'
  The ValidatingAdmissionPolicy "a" is invalid:
  * spec.validations[0].expression: Invalid value: "variables.a": compilation failed: ERROR: <input>:1:1: undeclared reference to 'variables' (in container '')
   | variables.a
   | ^
  * spec.validations[0].messageExpression: Invalid value: "string(authorizer)": compilation failed: ERROR: <input>:1:8: undeclared reference to 'authorizer' (in container '')
   | string(authorizer)
   | .......^
  * spec.validations[1].expression: Invalid value: "namespaceObject.metadata.uid == \"\"": compilation failed: ERROR: <input>:1:25: undefined field 'uid'
   | namespaceObject.metadata.uid == ""
   | ........................^
  [1]

# The status lists what is wrong for the types of the matched kinds.
$ bash policy typed '{validations: [{expression: "true"}, {expression: "object.spec.size > 1", messageExpression: "string(object.data.a + 1)"}]}'; bash policy sound '{validations: [{expression: "object.metadata.name != \"\""}]}'
  validatingadmissionpolicy.admissionregistration.k8s.io/typed created
  validatingadmissionpolicy.admissionregistration.k8s.io/sound created
~ kubectl get validatingadmissionpolicy typed sound -o json | jq -cS '.items[].status'
  {"observedGeneration":1,"typeChecking":{"expressionWarnings":[{"fieldRef":"spec.validations[1].expression","warning":"/v1, Kind=ConfigMap: ERROR: <input>:1:7: undefined field 'spec'\n | object.spec.size > 1\n | ......^\n"},{"fieldRef":"spec.validations[1].messageExpression","warning":"/v1, Kind=ConfigMap: ERROR: <input>:1:22: found no matching overload for '_+_' applied to '(string, int)'\n | string(object.data.a + 1)\n | .....................^\n"}]}}
  {"observedGeneration":1,"typeChecking":{}}

$ kubectl create configmap small --from-literal=most=3; kubectl create configmap large --from-literal=most=9; kubectl label configmap small large limit=yes
> limits='paramKind: {apiVersion: "v1", kind: "ConfigMap"}'
> bash policy failing '{variables: [{name: "a", expression: "object.absent"}], validations: [{expression: "variables.a == 1"}]}'; bash bind failing '{}'
> bash policy ignored '{failurePolicy: "Ignore", validations: [{expression: "object.absent == 1"}]}'; bash bind ignored '{}'
> bash policy warned '{validations: [{expression: "object.absent == 1"}, {expression: "false", message: " plain ", messageExpression: "string(object.absent)"}, {expression: "false", messageExpression: "\" \""}]}'; bash bind warned '{validationActions: ["Warn", "Audit"]}'
> bash policy audited '{auditAnnotations: [{key: "a", valueExpression: "string(object.absent)"}]}'; bash bind audited '{validationActions: ["Audit"]}'
> bash policy condition '{matchConditions: [{name: "a", expression: "namespaceObject.metadata.name == \"a\""}], validations: [{expression: "true"}]}'; bash bind condition '{}'
> bash policy each "{$limits"', validations: [{expression: "int(object.data.size) < int(params.data.most)", messageExpression: "params.kind + \" \" + params.metadata.name"}]}'
> bash bind each '{paramRef: {selector: {matchLabels: {limit: "yes"}}, parameterNotFoundAction: "Deny"}}'
> bash policy optional "{$limits"', validations: [{expression: "false"}]}'; bash bind optional '{paramRef: {name: "none", parameterNotFoundAction: "Allow"}}'
> bash policy bare "{$limits"', validations: [{expression: "params != null"}]}'; bash bind bare '{}'
> bash policy unknown '{paramKind: {apiVersion: "example.com/v1", kind: "Limit"}, validations: [{expression: "true"}]}'; bash bind unknown '{}'
> bash policy scoped '{paramKind: {apiVersion: "v1", kind: "Node"}, validations: [{expression: "true"}]}'; bash bind scoped '{paramRef: {name: "a", namespace: "b", parameterNotFoundAction: "Deny"}}'
> bash policy excluded '{validations: [{expression: "false"}]}'
> bash bind excluded '{matchResources: {excludeResourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*"], resourceNames: ["tried"]}]}}'
> bash policy kept '{validations: [{expression: "object != null", reason: "RequestEntityTooLarge", messageExpression: "request.operation + \" \" + oldObject.metadata.name"}]}'; bash bind kept '{}'
> kubectl create configmap kept; kubectl label configmap kept policy=kept
  configmap/small created
  configmap/large created
  configmap/small labeled
  configmap/large labeled
  validatingadmissionpolicy.admissionregistration.k8s.io/failing created
  validatingadmissionpolicybinding.admissionregistration.k8s.io/failing created
  validatingadmissionpolicy.admissionregistration.k8s.io/ignored created
  validatingadmissionpolicybinding.admissionregistration.k8s.io/ignored created
  validatingadmissionpolicy.admissionregistration.k8s.io/warned created
  validatingadmissionpolicybinding.admissionregistration.k8s.io/warned created
  validatingadmissionpolicy.admissionregistration.k8s.io/audited created
  validatingadmissionpolicybinding.admissionregistration.k8s.io/audited created
  validatingadmissionpolicy.admissionregistration.k8s.io/condition created
  validatingadmissionpolicybinding.admissionregistration.k8s.io/condition created
  validatingadmissionpolicy.admissionregistration.k8s.io/each created
  validatingadmissionpolicybinding.admissionregistration.k8s.io/each created
  validatingadmissionpolicy.admissionregistration.k8s.io/optional created
  validatingadmissionpolicybinding.admissionregistration.k8s.io/optional created
  validatingadmissionpolicy.admissionregistration.k8s.io/bare created
  validatingadmissionpolicybinding.admissionregistration.k8s.io/bare created
  validatingadmissionpolicy.admissionregistration.k8s.io/unknown created
  validatingadmissionpolicybinding.admissionregistration.k8s.io/unknown created
  validatingadmissionpolicy.admissionregistration.k8s.io/scoped created
  validatingadmissionpolicybinding.admissionregistration.k8s.io/scoped created
  validatingadmissionpolicy.admissionregistration.k8s.io/excluded created
  validatingadmissionpolicybinding.admissionregistration.k8s.io/excluded created
  validatingadmissionpolicy.admissionregistration.k8s.io/kept created
  validatingadmissionpolicybinding.admissionregistration.k8s.io/kept created
  configmap/kept created
  configmap/kept labeled
~ kubectl delete configmap kept --dry-run=server
  Error from server (RequestEntityTooLarge): configmaps "kept" is forbidden: ValidatingAdmissionPolicy 'kept' with binding 'kept' denied request: DELETE kept
  [1]
~ for name in failing ignored warned audited condition each optional bare unknown scoped excluded; do bash try $name; done
  The configmaps "tried" is invalid: : ValidatingAdmissionPolicy 'failing' with binding 'failing' denied request: expression 'variables.a == 1' resulted in error: composited variable "a" fails to evaluate: no such key: absent
  configmap/tried created (server dry run)
  Warning: Validation failed for ValidatingAdmissionPolicy 'warned' with binding 'warned': expression 'object.absent == 1' resulted in error: no such key: absent
  Warning: Validation failed for ValidatingAdmissionPolicy 'warned' with binding 'warned': plain
  Warning: Validation failed for ValidatingAdmissionPolicy 'warned' with binding 'warned': failed expression: false
  configmap/tried created (server dry run)
  The configmaps "tried" is invalid: : ValidatingAdmissionPolicy 'audited' with binding 'audited' denied request: expression 'string(object.absent)' resulted in error: no such key: absent
  The configmaps "tried" is invalid: : ValidatingAdmissionPolicy 'condition' with binding 'condition' denied request: expression 'namespaceObject.metadata.name == "a"' resulted in error: no such key: metadata
  The configmaps "tried" is invalid: : ValidatingAdmissionPolicy 'each' with binding 'each' denied request: ConfigMap small
  configmap/tried created (server dry run)
  The configmaps "tried" is invalid: : ValidatingAdmissionPolicy 'bare' with binding 'bare' denied request: failed expression: params != null
  The configmaps "tried" is invalid: : ValidatingAdmissionPolicy 'unknown' denied request: failed to configure policy: failed to find resource referenced by paramKind: 'example.com/v1, Kind=Limit'
  The configmaps "tried" is invalid: : ValidatingAdmissionPolicy 'scoped' with binding 'scoped' denied request: failed to configure binding: paramRef.namespace must not be provided for a cluster-scoped `paramKind`
  configmap/tried created (server dry run)
