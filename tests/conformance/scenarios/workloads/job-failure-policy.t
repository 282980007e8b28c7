# A podFailurePolicy can end a Job at once, fail one index, or let a failure go uncounted.
$ cat > job.json <<EOF
> {"apiVersion": "batch/v1", "kind": "Job", "metadata": {},
>  "spec": {"template": {"metadata": {"annotations": {"muster.sim/run-for": "1h"}},
>                        "spec": {"restartPolicy": "Never", "containers": [{"name": "work", "image": "busybox:1.36"}]}}}}
> EOF
> cat > status.jq <<'EOF'
> .status | (.conditions[]? | "\(.type) \(.reason): \(.message)"), del(.conditions, .startTime, .completionTime)
> EOF

# An exit code that matches FailJob ends the Job well short of its backoffLimit, and takes the other Pod with it.
$ jq '.metadata.name = "fatal" | .spec += {completions: 2, parallelism: 2, podFailurePolicy: {rules: [
>   {action: "Count", onExitCodes: {operator: "In", values: [1]}},
>   {action: "FailJob", onExitCodes: {containerName: "work", operator: "NotIn", values: [2, 3]}}]}}' job.json | kubectl create -f -
  job.batch/fatal created
$ kubectl wait job/fatal --for=jsonpath='{.status.ready}'=2 --timeout=30s
  job.batch/fatal condition met
$ kubectl get job fatal -o jsonpath='{.spec.podReplacementPolicy}'
  Failed
$ kubectl annotate $(kubectl get pods -o name | head -1) muster.sim/run-for- muster.sim/exit-code=42
  pod/fatal-<id> annotated
$ kubectl wait job/fatal --for=condition=Failed --timeout=30s
  job.batch/fatal condition met
$ kubectl get job fatal -o json | jq -crSf status.jq
  FailureTarget PodFailurePolicy: Container work for pod default/fatal-<id> failed with exit code 42 matching FailJob rule at index 1
  Failed PodFailurePolicy: Container work for pod default/fatal-<id> failed with exit code 42 matching FailJob rule at index 1
  {"failed":2,"ready":0,"terminating":0,"uncountedTerminatedPods":{}}
~ kubectl get pods
  NAME READY STATUS RESTARTS AGE
  fatal-<id> 0/1 Error 0 <age>
~ kubectl get events --field-selector=involvedObject.kind=Job -o jsonpath='{range .items[*]}{.type} {.reason} {.message}{"\n"}{end}' | sort -u
  Normal SuccessfulCreate Created pod: fatal-<id>
  Normal SuccessfulCreate Created pod: fatal-<id>
  Normal SuccessfulDelete Deleted pod: fatal-<id>
  Warning PodFailurePolicy Container work for pod default/fatal-<id> failed with exit code 42 matching FailJob rule at index 1

# An eviction that matches Ignore does not count, even with backoffLimit 0, and the Pod is replaced.
$ jq '.metadata.name = "patient" | .spec += {backoffLimit: 0, podFailurePolicy: {rules: [
>   {action: "Ignore", onPodConditions: [{type: "DisruptionTarget"}]}]}}' job.json | kubectl create -f -
  job.batch/patient created
$ kubectl wait job/patient --for=jsonpath='{.status.ready}'=1 --timeout=30s
  job.batch/patient condition met
$ pod=$(kubectl get pods -l job-name=patient -o jsonpath='{.items[0].metadata.name}')
> jq -n --arg pod $pod '{apiVersion: "policy/v1", kind: "Eviction", metadata: {name: $pod}}' |
>   kubectl create --raw /api/v1/namespaces/default/pods/$pod/eviction -f - | jq -r .status
> kubectl wait pod/$pod --for=delete --timeout=30s > /dev/null
  Success
~ kubectl get pods -l job-name=patient --no-headers | awk '{print $3}'
  Running
~ kubectl get job patient -o json | jq -crSf status.jq
  {"active":1,"ready":1,"terminating":0,"uncountedTerminatedPods":{}}

# A plain deletion matches no rule, and so counts.
$ kubectl delete pods -l job-name=patient
  pod "patient-<id>" deleted from default namespace
$ kubectl wait job/patient --for=condition=Failed --timeout=30s
  job.batch/patient condition met
$ kubectl get job patient -o json | jq -crSf status.jq
  FailureTarget BackoffLimitExceeded: Job has reached the specified backoff limit
  Failed BackoffLimitExceeded: Job has reached the specified backoff limit
  {"failed":1,"ready":0,"terminating":0,"uncountedTerminatedPods":{}}

# FailIndex gives up on one index without a retry; the others finish, and then the Job fails.
$ jq '.metadata.name = "shard" | .spec += {completionMode: "Indexed", completions: 3, parallelism: 3, backoffLimitPerIndex: 5,
>   podFailurePolicy: {rules: [{action: "FailIndex", onExitCodes: {operator: "In", values: [7]}}]}}' job.json | kubectl create -f -
  job.batch/shard created
$ kubectl wait job/shard --for=jsonpath='{.status.ready}'=3 --timeout=30s
  job.batch/shard condition met
$ kubectl annotate pods -l job-name=shard,batch.kubernetes.io/job-completion-index=1 muster.sim/run-for- muster.sim/exit-code=7
  pod/shard-1-<id> annotated
$ kubectl wait job/shard --for=jsonpath='{.status.failed}'=1 --timeout=30s
  job.batch/shard condition met
~ kubectl get job shard -o json | jq -crSf status.jq
  {"active":2,"failed":1,"failedIndexes":"1","ready":2,"terminating":0,"uncountedTerminatedPods":{}}
$ kubectl annotate pods -l job-name=shard --field-selector=status.phase=Running muster.sim/run-for-
  pod/shard-0-<id> annotated
  pod/shard-2-<id> annotated
$ kubectl wait job/shard --for=condition=Failed --timeout=30s
  job.batch/shard condition met
$ kubectl get job shard -o json | jq -crSf status.jq
  FailureTarget FailedIndexes: Job has failed indexes
  Failed FailedIndexes: Job has failed indexes
  {"completedIndexes":"0,2","failed":1,"failedIndexes":"1","ready":0,"succeeded":2,"terminating":0,"uncountedTerminatedPods":{}}
