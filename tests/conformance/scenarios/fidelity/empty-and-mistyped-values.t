# Go tells an empty list from a missing one, and reads the JSON in the old annotations by its types and in any case.
$ kubectl run web --image=web:1 --overrides='{"spec":{"schedulerName":"nobody"}}'
> send() { $FILES/request "$2?dryRun=All&fieldManager=test" -X "$1" -H "Content-Type: application/$3" -d "$4" | tr '\n' ' '; jq -c '[.details.causes[]? | .reason + " " + .field]' reply; }
> declare -f send > send.sh
  pod/web created
$ . send.sh; for behavior in '{"scaleUp":{"policies":[]}}' '{"scaleDown":{"policies":[]}}' '{"scaleUp":{"policies":null}}' '{}'; do
>   scaler='{"apiVersion":"autoscaling/v2","kind":"HorizontalPodAutoscaler","metadata":{"name":"web"},"spec":{"maxReplicas":2,"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"web"},"behavior":'$behavior'}}'
>   send POST /apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers json "$scaler"
>   send PATCH /apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers/web apply-patch+yaml "$scaler"
> done
  422 ["FieldValueRequired spec.behavior.scaleUp.policies"]
  422 ["FieldValueRequired spec.behavior.scaleUp.policies"]
  422 ["FieldValueRequired spec.behavior.scaleDown.policies"]
  422 ["FieldValueRequired spec.behavior.scaleDown.policies"]
  201 []
  201 []
  201 []
  201 []
$ . send.sh; for field in '"resources":{}' '"resources":{"limits":{}}' '"resources":{"requests":{}}' '"resources":{"claims":[]}' '"ports":[]' '"resizePolicy":[]' '"env":[]' '"lifecycle":{}'; do
>   for type in merge-patch+json strategic-merge-patch+json; do
>     send PATCH /api/v1/namespaces/default/pods/web/ephemeralcontainers $type '{"spec":{"ephemeralContainers":[{"name":"debug","image":"debug:1",'$field'}]}}'
>   done
> done
  200 []
  200 []
  422 ["FieldValueForbidden spec.ephemeralContainers[0].resources"]
  422 ["FieldValueForbidden spec.ephemeralContainers[0].resources"]
  422 ["FieldValueForbidden spec.ephemeralContainers[0].resources"]
  422 ["FieldValueForbidden spec.ephemeralContainers[0].resources"]
  422 ["FieldValueForbidden spec.ephemeralContainers[0].resources"]
  422 ["FieldValueForbidden spec.ephemeralContainers[0].resources"]
  422 ["FieldValueForbidden spec.ephemeralContainers[0].ports"]
  422 ["FieldValueForbidden spec.ephemeralContainers[0].ports"]
  422 ["FieldValueForbidden spec.ephemeralContainers[0].resizePolicy"]
  422 ["FieldValueForbidden spec.ephemeralContainers[0].resizePolicy"]
  200 []
  200 []
  422 ["FieldValueForbidden spec.ephemeralContainers[0].lifecycle"]
  422 ["FieldValueForbidden spec.ephemeralContainers[0].lifecycle"]
$ . send.sh; annotate() { send POST "$1" json "$(jq -n --arg key "scheduler.alpha.kubernetes.io/$3" --arg text "$4" "{metadata: {name: \"odd\", annotations: {(\$key): \$text}}, spec: $2}")"; }
> for text in '[{"key":"a","value":1}]' '[{"Key":"a","OPERATOR":"Exists"}]' '[{"key":"","operator":"Equal"}]' '[1]' '[null]' 'null' '[{"key":"a","effect":"NoExecute","tolerationSeconds":"5"}]' '[{"key":"a","other":1}]'; do
>   annotate /api/v1/namespaces/default/pods '{containers: [{name: "a", image: "a"}]}' tolerations "$text"
> done
> for text in '[{"Key":"a","Effect":"NoSchedule"}]' '[{"key":"a","effect":"NoSchedule","value":true}]' '[{"key":"a","effect":"NoSchedule","timeAdded":"today"}]'; do
>   annotate /api/v1/nodes '{}' taints "$text"
> done
> for entry in '"podSignature":{"podController":{"Controller":true}}' '"podSignature":{"podController":{"controller":true}},"reason":1' '"podSignature":{"podController":{"controller":false}}' '"podSignature":{}'; do
>   annotate /api/v1/nodes '{}' preferAvoidPods "{\"preferAvoidPods\":[{$entry}]}"
> done
  422 ["FieldValueInvalid metadata.annotations"]
  201 []
  422 ["FieldValueInvalid metadata.annotations.scheduler.alpha.kubernetes.io/tolerations[0].operator"]
  422 ["FieldValueInvalid metadata.annotations"]
  422 ["FieldValueInvalid metadata.annotations.scheduler.alpha.kubernetes.io/tolerations[0].operator"]
  201 []
  422 ["FieldValueInvalid metadata.annotations"]
  201 []
  201 []
  422 ["FieldValueInvalid metadata.annotations"]
  422 ["FieldValueInvalid metadata.annotations"]
  201 []
  422 ["FieldValueInvalid metadata.annotations.AvoidPods"]
  422 ["FieldValueInvalid metadata.annotations.scheduler.alpha.kubernetes.io/preferAvoidPods[0].PodSignature.PodController.Controller"]
  422 ["FieldValueRequired metadata.annotations.scheduler.alpha.kubernetes.io/preferAvoidPods[0].PodSignature"]
