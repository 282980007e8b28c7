# Jobs beyond the basics: limits for each index, successPolicy, resizing, work queues and podReplacementPolicy.
$ cat > job.json <<EOF
> {"apiVersion": "batch/v1", "kind": "Job", "metadata": {},
>  "spec": {"template": {"metadata": {"annotations": {"muster.sim/run-for": "1h"}},
>                        "spec": {"restartPolicy": "Never", "containers": [{"name": "work", "image": "busybox:1.36"}]}}}}
> EOF
> cat > status.jq <<'EOF'
> .status | (.conditions[]? | "\(.type) \(.reason): \(.message)"), del(.conditions, .startTime, .completionTime)
> EOF

# Each index is retried on its own, and its Pods carry the count.
$ jq '.metadata.name = "retry" | .spec += {completionMode: "Indexed", completions: 2, parallelism: 2, backoffLimitPerIndex: 1}
>   | .spec.template.metadata.annotations = {"muster.sim/exit-code": "1"}' job.json | kubectl create -f -
  job.batch/retry created
$ kubectl wait job/retry --for=condition=Failed --timeout=60s
  job.batch/retry condition met
$ kubectl get job retry -o json | jq -crSf status.jq
  FailureTarget FailedIndexes: Job has failed indexes
  Failed FailedIndexes: Job has failed indexes
  {"failed":4,"failedIndexes":"0,1","ready":0,"terminating":0,"uncountedTerminatedPods":{}}
$ kubectl get pods -l job-name=retry -o json | jq -r '.items[].metadata | "\(.generateName) \(.annotations["batch.kubernetes.io/job-index-failure-count"]) \(.finalizers)"' | sort
  retry-0- 0 null
  retry-0- 1 null
  retry-1- 0 null
  retry-1- 1 null

# Past maxFailedIndexes the Job stops.
$ jq '.metadata.name = "strict" | .spec += {completionMode: "Indexed", completions: 5, parallelism: 1, backoffLimitPerIndex: 0, maxFailedIndexes: 1}
>   | .spec.template.metadata.annotations = {"muster.sim/exit-code": "1"}' job.json | kubectl create -f -
  job.batch/strict created
$ kubectl wait job/strict --for=condition=Failed --timeout=30s
  job.batch/strict condition met
$ kubectl get job strict -o json | jq -crSf status.jq
  FailureTarget MaxFailedIndexesExceeded: Job has exceeded the specified maximal number of failed indexes
  Failed MaxFailedIndexesExceeded: Job has exceeded the specified maximal number of failed indexes
  {"failed":2,"failedIndexes":"0,1","ready":0,"terminating":0,"uncountedTerminatedPods":{}}

# A successPolicy completes the Job early, and the Pods that it stops do not count as failed.
$ jq '.metadata.name = "leader" | .spec += {completionMode: "Indexed", completions: 3, parallelism: 3,
>   successPolicy: {rules: [{succeededCount: 3}, {succeededIndexes: "0,2", succeededCount: 1}]}}' job.json | kubectl create -f -
  job.batch/leader created
$ kubectl wait job/leader --for=jsonpath='{.status.ready}'=3 --timeout=30s
  job.batch/leader condition met
$ kubectl annotate pods -l job-name=leader,batch.kubernetes.io/job-completion-index=2 muster.sim/run-for-
  pod/leader-2-<id> annotated
$ kubectl wait job/leader --for=condition=Complete --timeout=30s
  job.batch/leader condition met
$ kubectl get job leader -o json | jq -crSf status.jq
  SuccessCriteriaMet SuccessPolicy: Matched rules at index 1
  Complete SuccessPolicy: Matched rules at index 1
  {"completedIndexes":"2","ready":0,"succeeded":1,"terminating":0,"uncountedTerminatedPods":{}}
~ kubectl get pods -l job-name=leader
  NAME READY STATUS RESTARTS AGE
  leader-2-<id> 0/1 Completed 0 <age>

# An Indexed Job can shrink, and the indexes that it drops are stopped.
$ jq '.metadata.name = "elastic" | .spec += {completionMode: "Indexed", completions: 4, parallelism: 4}' job.json | kubectl create -f -
  job.batch/elastic created
$ kubectl wait job/elastic --for=jsonpath='{.status.ready}'=4 --timeout=30s
  job.batch/elastic condition met
$ kubectl patch job elastic -p '{"spec":{"completions":2,"parallelism":2}}'
  job.batch/elastic patched
~ kubectl get pods -l job-name=elastic
  NAME READY STATUS RESTARTS AGE
  elastic-0-<id> 1/1 Running 0 <age>
  elastic-1-<id> 1/1 Running 0 <age>
~ kubectl get job elastic -o json | jq -crSf status.jq
  {"active":2,"ready":2,"terminating":0,"uncountedTerminatedPods":{}}

# Without completions, one success means that no Pod is started, and the Job ends with the last.
$ jq '.metadata.name = "queue" | .spec.parallelism = 2' job.json | kubectl create -f -
  job.batch/queue created
$ kubectl wait job/queue --for=jsonpath='{.status.ready}'=2 --timeout=30s
  job.batch/queue condition met
$ kubectl annotate $(kubectl get pods -l job-name=queue -o name | head -1) muster.sim/run-for-
  pod/queue-<id> annotated
~ kubectl get job queue -o json | jq -crSf status.jq
  {"active":1,"ready":1,"succeeded":1,"terminating":0,"uncountedTerminatedPods":{}}
$ kubectl annotate pods -l job-name=queue --field-selector=status.phase=Running muster.sim/run-for- muster.sim/exit-code=1
  pod/queue-<id> annotated
$ kubectl wait job/queue --for=condition=Complete --timeout=30s
  job.batch/queue condition met
$ kubectl get job queue -o json | jq -crSf status.jq
  SuccessCriteriaMet CompletionsReached: Reached expected number of succeeded pods
  Complete CompletionsReached: Reached expected number of succeeded pods
  {"failed":1,"ready":0,"succeeded":1,"terminating":0,"uncountedTerminatedPods":{}}

# A terminating Pod counts as failed at once, unless podReplacementPolicy is Failed.
$ for policy in Failed TerminatingOrFailed; do
>   jq --arg p $policy '.metadata.name = ($p | ascii_downcase) | .spec.podReplacementPolicy = $p | .spec.template.metadata.labels.slow = "yes"
>     | .spec.template.spec.terminationGracePeriodSeconds = 600 | .spec.template.metadata.annotations["muster.sim/stop-delay"] = "10m"' job.json | kubectl create -f -
> done
  job.batch/failed created
  job.batch/terminatingorfailed created
$ kubectl wait job/failed job/terminatingorfailed --for=jsonpath='{.status.ready}'=1 --timeout=30s
  job.batch/failed condition met
  job.batch/terminatingorfailed condition met
$ kubectl delete pods -l slow=yes --wait=false
  pod "failed-<id>" deleted from default namespace
  pod "terminatingorfailed-<id>" deleted from default namespace
~ kubectl get pods -l slow=yes --no-headers | awk '{print $1, $3}' | sort -k2,2 -s | awk '{sub(/-.*/, "", $1); print}'
  terminatingorfailed Running
  failed Terminating
  terminatingorfailed Terminating
~ kubectl get jobs failed terminatingorfailed -o json | jq '.items[]' | jq -crSf status.jq
  {"ready":0,"terminating":1,"uncountedTerminatedPods":{}}
  {"active":1,"failed":1,"ready":1,"terminating":1,"uncountedTerminatedPods":{}}

# Pods that outlive their Job lose the finalizer that it gave them.
$ kubectl delete job elastic --cascade=orphan
  job.batch "elastic" deleted from default namespace
~ kubectl get pods -l job-name=elastic -o json | jq -c '.items[].metadata | [.generateName, .finalizers, .ownerReferences]'
  ["elastic-0-",null,null]
  ["elastic-1-",null,null]

# A Job that names another manager is left alone.
$ jq '.metadata.name = "foreign" | .spec.managedBy = "example.com/queue"' job.json | kubectl create -f -
  job.batch/foreign created
= kubectl get job foreign -o jsonpath='{.status}'
  {}
