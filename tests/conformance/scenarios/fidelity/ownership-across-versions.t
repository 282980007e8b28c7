# Managers conflict over a field that their versions name differently.
$ cat > apply <<'END'
> $FILES/request "$1?fieldManager=$2" -X PATCH -H 'Content-Type: application/apply-patch+yaml' -d "$3"
> jq -r '.message // empty | select(startswith("Apply"))' reply
> jq -c '.metadata.managedFields // [] | map(select(.subresource == null)) | sort_by(.manager)[] | [.manager, .apiVersion, (.fieldsV1["f:spec"] // .fieldsV1 | keys)]' reply
> END
> cat > scaler <<'END'
> bash apply /apis/autoscaling/$1/namespaces/default/horizontalpodautoscalers/web "$2" "{apiVersion: autoscaling/$1, kind: HorizontalPodAutoscaler,
>   metadata: {name: web}, spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, $3}}"
> END
$ bash scaler v1 old 'targetCPUUtilizationPercentage: 50'
  201
  ["old","autoscaling/v1",["f:maxReplicas","f:scaleTargetRef","f:targetCPUUtilizationPercentage"]]
$ bash scaler v2 new 'metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]'
  409
  Apply failed with 1 conflict: conflict with "old": .spec.targetCPUUtilizationPercentage
$ bash scaler v2 'new&force=true' 'metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]'
  200
  ["new","autoscaling/v2",["f:maxReplicas","f:metrics","f:scaleTargetRef"]]
  ["old","autoscaling/v1",["f:maxReplicas","f:scaleTargetRef"]]
$ bash scaler v1 old 'targetCPUUtilizationPercentage: 50'
  409
  Apply failed with 1 conflict: conflict with "new": .spec.metrics
$ bash scaler v1 old 'targetCPUUtilizationPercentage: 60'
  200
  ["new","autoscaling/v2",["f:maxReplicas","f:metrics","f:scaleTargetRef"]]
  ["old","autoscaling/v1",["f:maxReplicas","f:scaleTargetRef","f:targetCPUUtilizationPercentage"]]
# What one of two owners gives up stays. It even stays when the other gives it up through the other version.
$ bash scaler v2 new ''; kubectl get hpa web -o jsonpath='{.spec.metrics[*].resource.target.averageUtilization}'
  200
  ["new","autoscaling/v2",["f:maxReplicas","f:scaleTargetRef"]]
  ["old","autoscaling/v1",["f:maxReplicas","f:scaleTargetRef","f:targetCPUUtilizationPercentage"]]
  60
$ bash scaler v2 old ''; kubectl get hpa web -o jsonpath='{.spec.metrics[*].resource.target.averageUtilization}'
  200
  ["new","autoscaling/v2",["f:maxReplicas","f:scaleTargetRef"]]
  ["old","autoscaling/v2",["f:maxReplicas","f:scaleTargetRef"]]
  60
# An ordinary write takes the field from its owner in the other version.
$ bash scaler v1 old 'targetCPUUtilizationPercentage: 40' > /dev/null
> kubectl patch hpa.v2.autoscaling web --type=json -p '[{"op":"replace","path":"/spec/metrics/0/resource/target/averageUtilization","value":30}]' --show-managed-fields -o json |
>   jq -c '.metadata.managedFields | map(select(.subresource == null)) | sort_by(.manager)[] | [.manager, (.fieldsV1["f:spec"] | keys)]'
  ["kubectl-patch",["f:metrics"]]
  ["new",["f:maxReplicas","f:scaleTargetRef"]]
  ["old",["f:maxReplicas","f:scaleTargetRef"]]
# A write through one group of Events drops the managers of the other.
$ bash apply /apis/events.k8s.io/v1/namespaces/default/events/seen new '{apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: seen}, note: one, type: Normal,
>   eventTime: "2025-01-01T00:00:00.000000Z", action: Look, reason: Seen, reportingController: a, reportingInstance: b, regarding: {namespace: default, name: web}}'
  201
  ["new","events.k8s.io/v1",["f:action","f:eventTime","f:note","f:reason","f:regarding","f:reportingController","f:reportingInstance","f:type"]]
$ bash apply /api/v1/namespaces/default/events/seen old '{apiVersion: v1, kind: Event, metadata: {name: seen}, message: two}'
  200
  ["old","v1",["f:message"]]
$ bash apply /api/v1/namespaces/default/events/seen 'old&force=true' '{apiVersion: v1, kind: Event, metadata: {name: seen}, message: two}'
  200
  ["old","v1",["f:message"]]
