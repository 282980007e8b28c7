# An autoscaler's behavior bounds each step, chooses among policies, and holds a size for a window.
# flags: --speed 10
# The periods and windows are zero or very long, so that no step depends on how long one takes.
$ kubectl apply -f - <<EOF && kubectl rollout status deploy/api --timeout=30s | tail -1
> apiVersion: apps/v1
> kind: Deployment
> metadata: {name: api, annotations: {muster.sim/load-cpu: 1000m}}
> spec:
>   replicas: 2
>   selector: {matchLabels: {app: api}}
>   template:
>     metadata: {labels: {app: api}, annotations: {muster.sim/memory: 64Mi}}
>     spec: {containers: [{name: api, image: "api:1", resources: {requests: {cpu: 100m, memory: 128Mi}}}]}
> EOF
  deployment.apps/api created
  deployment "api" successfully rolled out
$ cat > state <<'EOF'
> kubectl get hpa api -o json | jq -r '.status | "\(.currentReplicas) -> \(.desiredReplicas)", (.conditions[]? | "\(.type)=\(.status) \(.reason): \(.message)")'
> EOF
> cat > behave <<'EOF'
> kubectl patch hpa api --type=merge -p "{\"spec\":{\"behavior\":$1}}"
> EOF

# Scaling up can be switched off. What the manifest leaves out gets its default.
$ kubectl apply -f - <<EOF && kubectl get hpa api -o json | jq -cS .spec.behavior
> apiVersion: autoscaling/v2
> kind: HorizontalPodAutoscaler
> metadata: {name: api}
> spec:
>   scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
>   maxReplicas: 8
>   metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 100}}}]
>   behavior: {scaleUp: {selectPolicy: Disabled}}
> EOF
  horizontalpodautoscaler.autoscaling/api created
  {"scaleDown":{"policies":[{"periodSeconds":15,"type":"Percent","value":100}],"selectPolicy":"Max"},"scaleUp":{"policies":[{"periodSeconds":15,"type":"Pods","value":4},{"periodSeconds":15,"type":"Percent","value":100}],"selectPolicy":"Disabled","stabilizationWindowSeconds":0}}
~ sh state
  2 -> 2
  AbleToScale=True ReadyForNewScale: recommended size matches current size
  ScalingActive=True ValidMetricFound: the HPA was able to successfully calculate a replica count from cpu resource utilization (percentage of request)
  ScalingLimited=True ScaleUpLimit: the desired replica count is increasing faster than the maximum scale rate

# Min takes the policy that allows least: one Pod in the period, and not 150%.
$ sh behave '{"scaleUp":{"selectPolicy":"Min","policies":[{"type":"Pods","value":1,"periodSeconds":1800},{"type":"Percent","value":150,"periodSeconds":1800}]}}'
  horizontalpodautoscaler.autoscaling/api patched
~ sh state | head -1
  3 -> 3
= kubectl get deploy api -o jsonpath='{.spec.replicas}'
  3

# Max allows 150% of the two Pods with which the period began.
$ sh behave '{"scaleUp":{"selectPolicy":"Max"}}'
  horizontalpodautoscaler.autoscaling/api patched
~ sh state | head -1
  5 -> 5
= kubectl get deploy api -o jsonpath='{.spec.replicas}'
  5

# With room to spare in the policies, the maximum is what limits it.
$ sh behave '{"scaleUp":{"policies":[{"type":"Pods","value":20,"periodSeconds":1800}]},"scaleDown":{"stabilizationWindowSeconds":3600}}'
  horizontalpodautoscaler.autoscaling/api patched
~ sh state
  8 -> 8
  AbleToScale=True ReadyForNewScale: recommended size matches current size
  ScalingActive=True ValidMetricFound: the HPA was able to successfully calculate a replica count from cpu resource utilization (percentage of request)
  ScalingLimited=True TooManyReplicas: the desired replica count is more than the maximum replica count

# The scale-down window holds the size after the load has gone.
$ kubectl annotate deploy api muster.sim/load-cpu=80m --overwrite
  deployment.apps/api annotated
~ sh state
  8 -> 8
  AbleToScale=True ScaleDownStabilized: recent recommendations were higher than current one, applying the highest recent recommendation
  ScalingActive=True ValidMetricFound: the HPA was able to successfully calculate a replica count from cpu resource utilization (percentage of request)
  ScalingLimited=False DesiredWithinRange: the desired count is within the acceptable range
$ sh behave '{"scaleDown":{"stabilizationWindowSeconds":0,"selectPolicy":"Disabled"}}'
  horizontalpodautoscaler.autoscaling/api patched
~ sh state | grep -v ScalingActive
  8 -> 8
  AbleToScale=True ReadyForNewScale: recommended size matches current size
  ScalingLimited=True ScaleDownLimit: the desired replica count is decreasing faster than the maximum scale rate

# Without the window it falls at once. A scale-up window then holds it there when the load returns.
$ sh behave '{"scaleDown":{"selectPolicy":"Max"},"scaleUp":{"stabilizationWindowSeconds":3600}}'
  horizontalpodautoscaler.autoscaling/api patched
~ sh state | head -1
  1 -> 1
$ kubectl annotate deploy api muster.sim/load-cpu=400m --overwrite
  deployment.apps/api annotated
~ sh state | grep -v ScalingActive
  1 -> 1
  AbleToScale=True ScaleUpStabilized: recent recommendations were lower than current one, applying the lowest recent recommendation
  ScalingLimited=False DesiredWithinRange: the desired count is within the acceptable range
~ kubectl get events --field-selector=reason=SuccessfulRescale -o jsonpath='{range .items[*]}{.message}{"\n"}{end}' | sort
  New size: 1; reason: All metrics below target
  New size: 3; reason: cpu resource utilization (percentage of request) above target
  New size: 5; reason: cpu resource utilization (percentage of request) above target
  New size: 8; reason: cpu resource utilization (percentage of request) above target

# The autoscaler owns the size that it set.
$ kubectl get deploy api --show-managed-fields -o json | jq -c '.metadata.managedFields[] | select(.subresource == "scale") | [.manager, .operation, .fieldsV1]'
  ["kube-controller-manager","Update",{"f:spec":{"f:replicas":{}}}]

# Each metric has its own reading, and one that cannot be read has none.
$ kubectl patch hpa api --type=merge -p '{"spec":{"metrics":[{"type":"Resource","resource":{"name":"memory","target":{"type":"AverageValue","averageValue":"64Mi"}}},{"type":"ContainerResource","containerResource":{"name":"memory","container":"api","target":{"type":"Utilization","averageUtilization":50}}},{"type":"ContainerResource","containerResource":{"name":"cpu","container":"absent","target":{"type":"Utilization","averageUtilization":50}}}]}}'
  horizontalpodautoscaler.autoscaling/api patched
~ kubectl get hpa api -o json | jq '.status.currentMetrics | length'
  3
~ kubectl get hpa api -o json | jq -cS '.status.currentMetrics[], (.status | keys)'; kubectl get hpa; sh state
  {"resource":{"current":{"averageValue":"64Mi"},"name":"memory"},"type":"Resource"}
  {"containerResource":{"container":"api","current":{"averageUtilization":50,"averageValue":"64Mi"},"name":"memory"},"type":"ContainerResource"}
  {"type":""}
  ["conditions","currentMetrics","currentReplicas","desiredReplicas","lastScaleTime"]
  NAME REFERENCE TARGETS MINPODS MAXPODS REPLICAS AGE
  api Deployment/api memory: 64Mi/64Mi, memory: 50%/50% + 1 more... 1 8 1 <age>
  1 -> 1
  AbleToScale=True ReadyForNewScale: recommended size matches current size
  ScalingActive=True ValidMetricFound: the HPA was able to successfully calculate a replica count from memory resource
  ScalingLimited=False DesiredWithinRange: the desired count is within the acceptable range
~ kubectl get events --field-selector=reason=FailedGetContainerResourceMetric -o jsonpath='{.items[0].message}'
  failed to get cpu utilization: did not receive metrics for targeted pods (pods might be unready)

# Two autoscalers on the same Pods both stand back.
$ kubectl autoscale deployment api --name=rival --max=3 --cpu=50%
  horizontalpodautoscaler.autoscaling/rival autoscaled
~ kubectl get hpa -o jsonpath='{.items[*].status.conditions[?(@.type=="ScalingActive")].reason}'
  AmbiguousSelector AmbiguousSelector
$ sh state | grep Ambiguous | sed 's/\[.*//'
  ScalingActive=False AmbiguousSelector: pods by selector app=api are controlled by multiple HPAs:
