# A rule that fails on a value which an update leaves alone gives a warning. One that reads oldSelf, or cannot be evaluated, refuses.
$ cat > define <<'END'
> jq -n --argjson rules "$2" --arg column "$1" '{apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: {name: "probes.specs.test"},
>   spec: {group: "specs.test", scope: "Cluster", names: {plural: "probes", kind: "Probe"}, versions: [{name: "v1", served: true, storage: true,
>   additionalPrinterColumns: [{name: $column, type: "string", jsonPath: ".kind"}],
>   schema: {openAPIV3Schema: {type: "object", properties: {other: {type: "integer"},
>     sizes: {type: "array", maxItems: 9, "x-kubernetes-validations": $rules.list, items: {type: "integer", "x-kubernetes-validations": $rules.item}}}}}}]}}' |
>   kubectl apply -f -
> END
$ bash define First '{}'
  customresourcedefinition.apiextensions.k8s.io/probes.specs.test created
~ kubectl get probes
  No resources found
$ echo '{"apiVersion": "specs.test/v1", "kind": "Probe", "metadata": {"name": "p"}, "sizes": [0, 1]}' | kubectl create -f -
  probe.specs.test/p created
$ bash define Second '{"item": [{"rule": "self > 0", "messageExpression": "\"%d is too small\".format([self])"}]}'
  customresourcedefinition.apiextensions.k8s.io/probes.specs.test configured
~ kubectl get probes
  NAME SECOND
  p Probe
$ kubectl patch probe p --type merge -p '{"other": 1}'
  Warning: sizes[0]: Invalid value: "integer": 0 is too small
  probe.specs.test/p patched
$ kubectl patch probe p --type merge -p '{"sizes": [0, 2]}'
  The Probe "p" is invalid: sizes[0]: Invalid value: "integer": 0 is too small
  [1]
$ bash define Third '{"list": [{"rule": "size(self) > size(oldSelf)"}, {"rule": "1 / self[0] > 0"}]}'
  customresourcedefinition.apiextensions.k8s.io/probes.specs.test configured
~ kubectl get probes
  NAME THIRD
  p Probe
$ kubectl patch probe p --type merge -p '{"other": 2}'
  The Probe "p" is invalid:
  * sizes: Invalid value: "array": failed rule: size(self) > size(oldSelf)
  * sizes: Invalid value: "array": division by zero evaluating rule: 1 / self[0] > 0
  [1]
