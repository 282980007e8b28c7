# What Kubernetes says of a rule, a pattern or a device selector that it refuses.
$ cat > define <<'END'
> jq -n --argjson spec "$1" '{apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: {name: "probes.specs.test"},
>   spec: {group: "specs.test", scope: "Cluster", names: {plural: "probes", kind: "Probe"}, versions: [{name: "v1", served: true, storage: true,
>   schema: {openAPIV3Schema: {type: "object", properties: {spec: $spec}}}}]}}' |
>   kubectl create --dry-run=server -f - 2>&1 | sed 's/spec.validation.openAPIV3Schema//g; s/ (try simplifying.*//; s/selfType[0-9]*/selfType/g'
> END
$ cat > rule <<'END'
> for text; do
>   bash define "$(jq -n --arg text "$text" '{type: "object", "x-kubernetes-validations": [{rule: $text}], properties: {
>     name: {type: "string", maxLength: 9}, a: {type: "object"}, b: {type: "object"},
>     tags: {type: "array", maxItems: 500, items: {type: "string", maxLength: 500}}}}')"
> done
> END
$ bash rule 'self.name.frob()' 'self.name = "a"' 'self.a == self.b' '[1, "a"].size() > 0' 'int("x") > 0' 'self.tags.sort() == self.tags'
  The CustomResourceDefinition "probes.specs.test" is invalid: .properties[spec].x-kubernetes-validations[0].rule: Invalid value: {"Rule":"self.name.frob()","Message":"","MessageExpression":"","Reason":null,"FieldPath":"","OptionalOldSelf":null}: compilation failed: ERROR: <input>:1:15: undeclared reference to 'frob' (in container '')
   | self.name.frob()
   | ..............^
  The CustomResourceDefinition "probes.specs.test" is invalid: .properties[spec].x-kubernetes-validations[0].rule: Invalid value: {"Rule":"self.name = \"a\"","Message":"","MessageExpression":"","Reason":null,"FieldPath":"","OptionalOldSelf":null}: compilation failed: ERROR: <input>:1:11: Syntax error: token recognition error at: '= '
   | self.name = "a"
   | ..........^
  ERROR: <input>:1:13: Syntax error: extraneous input '"a"' expecting <EOF>
   | self.name = "a"
   | ............^
  The CustomResourceDefinition "probes.specs.test" is invalid: .properties[spec].x-kubernetes-validations[0].rule: Invalid value: {"Rule":"self.a == self.b","Message":"","MessageExpression":"","Reason":null,"FieldPath":"","OptionalOldSelf":null}: compilation failed: ERROR: <input>:1:8: found no matching overload for '_==_' applied to '(selfType.a, selfType.b)'
   | self.a == self.b
   | .......^
  The CustomResourceDefinition "probes.specs.test" is invalid: .properties[spec].x-kubernetes-validations[0].rule: Invalid value: {"Rule":"[1, \"a\"].size() \u003e 0","Message":"","MessageExpression":"","Reason":null,"FieldPath":"","OptionalOldSelf":null}: compilation failed: ERROR: <input>:1:5: expected type 'int' but found 'string'
   | [1, "a"].size() > 0
   | ....^
  The CustomResourceDefinition "probes.specs.test" is invalid: .properties[spec].x-kubernetes-validations[0].rule: Invalid value: {"Rule":"int(\"x\") \u003e 0","Message":"","MessageExpression":"","Reason":null,"FieldPath":"","OptionalOldSelf":null}: program instantiation failed: type conversion error from 'string' to 'int'
  The CustomResourceDefinition "probes.specs.test" is invalid: .properties[spec].x-kubernetes-validations[0].rule: Invalid value: {"Rule":"self.tags.sort() == self.tags","Message":"","MessageExpression":"","Reason":null,"FieldPath":"","OptionalOldSelf":null}: compilation failed: ERROR: <input>:1:15: undeclared reference to 'sort' (in container '')
   | self.tags.sort() == self.tags
   | ..............^
$ bash rule 'self.tags.all(a, self.tags.exists_one(b, a == b))' 'quantity("1") != quantity("2")'
  The CustomResourceDefinition "probes.specs.test" is invalid: .properties[spec].x-kubernetes-validations[0].rule: Forbidden: estimated rule cost exceeds budget by factor of 5.1x
  The CustomResourceDefinition "probes.specs.test" is invalid:
  * .properties[spec].x-kubernetes-validations[0].rule: Forbidden: estimated rule cost exceeds budget by factor of more than 100x
  * .properties[spec].x-kubernetes-validations[0].rule: Forbidden: contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema
  * : Forbidden: x-kubernetes-validations estimated rule cost total for entire OpenAPIv3 schema exceeds budget by factor of more than 100x
$ bash define '{"type": "string", "pattern": "^([a-z]{1,63}\\.){1,16}$"}'
  The CustomResourceDefinition "probes.specs.test" is invalid: .properties[spec].pattern: Invalid value: "^([a-z]{1,63}\\.){1,16}$": must be a valid regular expression, but isn't: error parsing regexp: invalid repeat count: `{1,16}`
$ bash define '{"x-kubernetes-preserve-unknown-fields": true, "x-kubernetes-validations": [{"rule": "true"}]}'
  The CustomResourceDefinition "probes.specs.test" is invalid: .properties[spec].x-kubernetes-validations: Internal error: internal error: failed to construct type information for x-kubernetes-validations rules: unable to convert structural schema to CEL declarations
$ bash define '{"type": "string", "x-kubernetes-validations": [{"rule": "true ||\nfalse", "fieldPath": ".a"}]}'
  The CustomResourceDefinition "probes.specs.test" is invalid:
  * .properties[spec].x-kubernetes-validations[0].message: Required value: message must be specified if rule contains line breaks
  * .properties[spec].x-kubernetes-validations[0].fieldPath: Invalid value: ".a": must be a valid path
$ bash define '{"type": "string", "x-kubernetes-validations": [{"rule": "true", "messageExpression": "1", "optionalOldSelf": false}]}'
  The CustomResourceDefinition "probes.specs.test" is invalid:
  * .properties[spec].x-kubernetes-validations[0].messageExpression: Invalid value: {"Rule":"true","Message":"","MessageExpression":"1","Reason":null,"FieldPath":"","OptionalOldSelf":false}: messageExpression must evaluate to a string
  * .properties[spec].x-kubernetes-validations[0].optionalOldSelf: Invalid value: false: may not be set if oldSelf is not used in rule
$ cat > select <<'END'
> for text; do
>   jq -n --arg text "$text" '{apiVersion: "resource.k8s.io/v1", kind: "DeviceClass", metadata: {name: "a"}, spec: {selectors: [{cel: {expression: $text}}]}}' |
>     kubectl create --dry-run=server -f - 2>&1 | cat
> done
> END
$ bash select 'cel.bind(a, device.attributes["a.com"], a.model == "x")' 'device.model == ""' 'device.driver' 'device.attributes.a.model.contains(device.attributes.a.b)' ''
  deviceclass.resource.k8s.io/a created (server dry run)
  The DeviceClass "a" is invalid: spec.selectors[0].cel.expression: Invalid value: "device.model == \"\"": compilation failed: ERROR: <input>:1:7: undefined field 'model'
   | device.model == ""
   | ......^
  The DeviceClass "a" is invalid: spec.selectors[0].cel.expression: Invalid value: "device.driver": must evaluate to bool or the unknown type, not string
  The DeviceClass "a" is invalid: spec.selectors[0].cel.expression: Forbidden: too complex, exceeds cost limit
  The DeviceClass "a" is invalid: spec.selectors[0].cel.expression: Invalid value: "": compilation failed: ERROR: <input>:1:0: Syntax error: mismatched input '<EOF>' expecting {'[', '{', '(', '.', '-', '!', 'true', 'false', 'null', NUM_FLOAT, NUM_INT, NUM_UINT, STRING, BYTES, IDENTIFIER}
