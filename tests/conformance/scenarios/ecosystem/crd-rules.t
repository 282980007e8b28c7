# CEL rules on a custom resource: where they report, what they say, and when they run.
$ kubectl apply -f - <<'EOF'
> apiVersion: apiextensions.k8s.io/v1
> kind: CustomResourceDefinition
> metadata: {name: queues.example.com}
> spec:
>   group: example.com
>   scope: Namespaced
>   names: {kind: Queue, plural: queues}
>   versions:
>     - name: v1
>       served: true
>       storage: true
>       subresources:
>         status: {}
>         scale: {specReplicasPath: .spec.workers, statusReplicasPath: .status.workers, labelSelectorPath: .status.selector}
>       schema:
>         openAPIV3Schema:
>           type: object
>           x-kubernetes-validations: [{rule: "!self.metadata.name.startsWith('sys-')", message: the name is reserved}]
>           properties:
>             status: {type: object, properties: {workers: {type: integer, maximum: 9}, selector: {type: string}}}
>             spec:
>               type: object
>               x-kubernetes-validations:
>                 - {rule: "self.workers <= self.?limit.orValue(5)", fieldPath: .workers, reason: FieldValueForbidden}
>                 - {rule: "!has(self.memory) || quantity(self.memory).isLessThan(quantity('1Gi'))", messageExpression: "self.memory + ' is too much'"}
>               properties:
>                 workers: {type: integer, default: 1}
>                 limit: {type: integer}
>                 memory: {type: string, maxLength: 20}
>                 retry: {type: string, format: duration, x-kubernetes-validations: [{rule: "self >= duration('1s')"}]}
>                 region: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}]}
>                 topics:
>                   type: array
>                   maxItems: 5
>                   items: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: "self.matches('^[a-z]+$')"}]}
>                   x-kubernetes-validations: [{rule: "self.all(a, self.exists_one(b, a == b))", message: must be distinct}]
> EOF
> cat > queue <<'EOF'
> echo "{apiVersion: example.com/v1, kind: Queue, metadata: {name: $1}, spec: $2}" | kubectl create ${3:+-n $3} -f - 2>&1 | sort
> EOF
  customresourcedefinition.apiextensions.k8s.io/queues.example.com created
~ kubectl api-resources --api-group=example.com -o name
  queues.example.com
$ sh queue sys-log '{workers: 6, memory: 2Gi, retry: 10ms, topics: [a, a, B]}'
  * <nil>: Invalid value: "object": the name is reserved
  * spec.retry: Invalid value: "string": failed rule: self >= duration('<age>')
  * spec.topics: Invalid value: "array": must be distinct
  * spec.topics[2]: Invalid value: "string": failed rule: self.matches('^[a-z]+$')
  * spec.workers: Forbidden: failed rule: self.workers <= self.?limit.orValue(5)
  * spec: Invalid value: "object": 2Gi is too much
  The Queue "sys-log" is invalid:

# No rule runs on an object that its schema refuses.
$ sh queue bad '{workers: six}'
  * .spec.workers: Invalid value: 0: .spec.workers accessor error: six is of the type string, expected int64
  * <nil>: Invalid value: null: some validation rules were not checked because the object was invalid; correct the existing errors to complete validation
  * spec.workers: Invalid value: "string": spec.workers in body must be of type integer: "string"
  The Queue "bad" is invalid:

# A transition rule runs once there is an earlier value, and rules hold for the subresources too.
$ sh queue mail '{memory: 512Mi}'; kubectl patch queue mail --type=merge -p '{"spec":{"region":"east"}}'
  queue.example.com/mail created
  queue.example.com/mail patched
$ kubectl patch queue mail --type=merge -p '{"spec":{"region":"west"}}'
  The Queue "mail" is invalid: spec.region: Invalid value: "string": is immutable
  [1]
$ kubectl scale queue mail --replicas=6
  The Queue "mail" is invalid: spec.workers: Forbidden: failed rule: self.workers <= self.?limit.orValue(5)
  [1]
$ kubectl patch queue mail --subresource=status --type=merge -p '{"status":{"workers":10}}'
  The Queue "mail" is invalid: status.workers: Invalid value: 10: workers in body should be less than or equal to 9
  [1]

# An autoscaler, namespace deletion and explain all know the new kind.
$ kubectl create -f - <<'EOF'
> apiVersion: autoscaling/v2
> kind: HorizontalPodAutoscaler
> metadata: {name: mail}
> spec: {scaleTargetRef: {apiVersion: example.com/v1, kind: Queue, name: mail}, minReplicas: 3, maxReplicas: 4}
> EOF
  horizontalpodautoscaler.autoscaling/mail created
~ kubectl get queue mail -o jsonpath='{.spec.workers}'
  3
$ kubectl create namespace brief; sh queue note '{}' brief; kubectl delete namespace brief --timeout=60s; kubectl get queues -A -o name
  namespace/brief created
  queue.example.com/note created
  namespace "brief" deleted
  queue.example.com/mail
~ kubectl explain queue.spec | grep -P '^  \w+\t<' | cut -f1 | xargs
  limit memory region retry topics workers
