# When a Job lets go of the finalizer on its Pods, and when it does not.
$ cat > job.json <<EOF
> {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "work"},
>  "spec": {"completions": 1, "completionMode": "Indexed", "backoffLimitPerIndex": 3,
>           "template": {"metadata": {"annotations": {"muster.sim/run-for": "1h"}},
>                        "spec": {"restartPolicy": "Never", "containers": [{"name": "work", "image": "busybox:1.36"}]}}}}
> EOF

# A Pod that is no longer selected loses its owner and its finalizer.
$ kubectl create -f job.json
  job.batch/work created
~ kubectl get pods -o jsonpath='{.items[*].status.phase}'
  Running
$ kubectl label pods --all batch.kubernetes.io/controller-uid- role=stray -o jsonpath='{.metadata.labels.role}'
  stray
~ kubectl get pods -l role=stray -o json | jq -c '.items[].metadata | [.ownerReferences, .finalizers]'
  [null,null]

# A namespace is emptied of Pods first, and this Job keeps a failed Pod until it has made the next. Neither goes on.
$ kubectl create namespace team
  namespace/team created
$ kubectl create -n team -f job.json
  job.batch/work created
~ kubectl get pods -n team -o jsonpath='{.items[*].status.phase}'
  Running
$ kubectl delete namespace team --wait=false
  namespace "team" deleted
~ kubectl get pods -n team -o json | jq -c '.items[] | [.status.phase, .metadata.finalizers]'
  ["Failed",["batch.kubernetes.io/job-tracking"]]
= kubectl get jobs,pods -n team -o json | jq -c '[.items[].kind]'
  ["Job","Pod"]
$ kubectl delete job work -n team
  job.batch "work" deleted from team namespace
$ kubectl wait namespace/team --for=delete --timeout=90s > /dev/null
