# What an update may change differs from kind to kind, and some of what it leaves out is kept.

# A Service keeps its address and node ports through a replacement that omits them, and loses them with its type.
$ kubectl create service nodeport web --tcp=80 --node-port=30080 --dry-run=client -o json > web.json; kubectl create -f web.json
  service/web created
$ jq 'del(.spec.ports[0].nodePort)' web.json | kubectl replace -f - -o jsonpath='{.spec.clusterIP} {.spec.ports[0].nodePort}'
  <ip> 30080
$ kubectl patch service web -p '{"spec":{"type":"ClusterIP"}}' -o json | jq -Sc '.spec | [.ports, .externalTrafficPolicy]'
  [[{"name":"80","port":80,"protocol":"TCP","targetPort":80}],null]
$ kubectl patch service web -p '{"spec":{"type":"ExternalName","externalName":"db.example.com"}}' -o json | jq -c '.spec | keys'
  ["externalName","ports","selector","sessionAffinity","type"]

# While a Pod is gated its choice of nodes may narrow, and gates may only go.
$ kubectl run gated --image=web:1 --overrides='{"spec":{"schedulingGates":[{"name":"a"}],"nodeSelector":{"disk":"ssd"}}}'
  pod/gated created
$ kubectl get pod gated
  NAME READY STATUS RESTARTS AGE
  gated 0/1 SchedulingGated 0 <age>
$ kubectl patch pod gated -p '{"spec":{"nodeSelector":{"zone":"a"}}}'
  pod/gated patched
$ kubectl patch pod gated -p '{"spec":{"nodeSelector":{"disk":"hdd"}}}'
  The Pod "gated" is invalid: spec.nodeSelector: Invalid value: {"disk":"hdd","zone":"a"}: only additions to spec.nodeSelector are allowed (no mutations or deletions)
  [1]
$ kubectl patch pod gated --type=merge -p '{"spec":{"schedulingGates":[{"name":"b"}]}}'
  The Pod "gated" is invalid: spec.schedulingGates[0].name: Forbidden: only deletion is allowed, but found new scheduling gate 'b'
  [1]

# A suspended Job that never started may be moved, but its completions are fixed.
$ kubectl create job work --image=work:1 --dry-run=client -o json | jq '.spec.suspend = true' | kubectl create -f -
  job.batch/work created
$ kubectl patch job work -p '{"spec":{"template":{"spec":{"nodeSelector":{"disk":"ssd"}}}}}'
  job.batch/work patched
$ kubectl patch job work -p '{"spec":{"completions":3}}'
  The Job "work" is invalid: spec.completions: Invalid value: 3: field is immutable
  [1]

# A Deployment's annotations count towards its generation; its labels do not.
$ kubectl create deployment idle --image=web:1 --replicas=0 && kubectl rollout status deployment/idle | tail -1
  deployment.apps/idle created
  deployment "idle" successfully rolled out
$ kubectl label deployment idle a=b -o jsonpath='{.metadata.generation} '; kubectl annotate deployment idle a=b -o jsonpath='{.metadata.generation}'
  1 2

# A status must add up.
$ kubectl patch deployment idle --subresource=status --type=merge -p '{"status":{"availableReplicas":1}}'
  The Deployment "idle" is invalid:
  * status.availableReplicas: Invalid value: 1: cannot be greater than status.replicas
  * status.availableReplicas: Invalid value: 1: cannot be greater than readyReplicas
  [1]

# An autoscaler written as v2 reads as v1 with its other metrics in an annotation, and keeps them through a v1 write.
$ kubectl create -f - <<'EOF'
> apiVersion: autoscaling/v2
> kind: HorizontalPodAutoscaler
> metadata: {name: idle}
> spec:
>   scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: idle}
>   maxReplicas: 3
>   metrics:
>   - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}
>   - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
> EOF
  horizontalpodautoscaler.autoscaling/idle created
$ kubectl get horizontalpodautoscalers.v1.autoscaling idle -o json | jq -Sc '.spec.targetCPUUtilizationPercentage, (.metadata.annotations["autoscaling.alpha.kubernetes.io/metrics"] | fromjson)'
  60
  [{"resource":{"name":"memory","targetAverageValue":"1Gi"},"type":"Resource"}]
$ kubectl patch horizontalpodautoscalers.v1.autoscaling idle -p '{"spec":{"targetCPUUtilizationPercentage":70}}' && kubectl get hpa idle
  horizontalpodautoscaler.autoscaling/idle patched
  NAME REFERENCE TARGETS MINPODS MAXPODS REPLICAS AGE
  idle Deployment/idle memory: <unknown>/1Gi, cpu: <unknown>/70% 1 3 0 <age>

# An Event is one object in two API groups.
$ kubectl create -f - <<'EOF'
> apiVersion: events.k8s.io/v1
> kind: Event
> metadata: {name: hello}
> eventTime: "2025-01-01T00:00:00.000000Z"
> regarding: {kind: Pod, name: absent, namespace: default}
> type: Normal
> reason: Greeted
> action: Greet
> note: Hello.
> reportingController: example.com/greeter
> reportingInstance: greeter-0
> EOF
  event.events.k8s.io/hello created
$ kubectl get events --field-selector=involvedObject.name=absent -o jsonpath='{.items[*].message} {.items[*].reportingComponent}'
  Hello. example.com/greeter
$ kubectl get events.events.k8s.io --field-selector=regarding.name=absent -o jsonpath='{.items[*].note}'
  Hello.
$ kubectl patch events.events.k8s.io hello -p '{"note":"Goodbye."}'
  The Event "hello" is invalid: message: Invalid value: "Goodbye.": field is immutable
  [1]

# Every use of Endpoints draws a warning.
$ kubectl get endpoints absent
  Warning: v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice
  Error from server (NotFound): endpoints "absent" not found
  [1]

# An owner that is named twice is kept once.
$ owner=$(kubectl get deployment idle -o json | jq -c '{apiVersion, kind, name: .metadata.name, uid: .metadata.uid}')
> kubectl create configmap twice --dry-run=client -o json | jq ".metadata.ownerReferences = [$owner, $owner]" | kubectl create -f - -o jsonpath='{.metadata.ownerReferences[*].name}'
  Warning: .metadata.ownerReferences contains duplicate entries; API server dedups owner references in 1.20+, and may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: <uid>
  idle
