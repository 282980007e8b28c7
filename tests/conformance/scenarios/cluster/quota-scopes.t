# A scoped quota counts only some Pods; other quotas count objects of any kind, ports and storage.
$ kubectl create priorityclass gold --value=100
  priorityclass.scheduling.k8s.io/gold created
$ kubectl create quota cheap --hard=pods=1 --scopes=BestEffort
  resourcequota/cheap created
$ kubectl create quota timed --hard=pods=1 --scopes=Terminating
  resourcequota/timed created
$ kubectl create quota sized --hard=pods=5,cpu=2 --scopes=NotBestEffort,NotTerminating
  resourcequota/sized created
$ kubectl apply -f - <<EOF
> apiVersion: v1
> kind: ResourceQuota
> metadata: {name: gold}
> spec:
>   hard: {pods: 1}
>   scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [gold]}]}
> EOF
  resourcequota/gold created
~ kubectl get quota
  NAME REQUEST LIMIT AGE
  cheap pods: 0/1 <age>
  gold pods: 0/1 <age>
  sized cpu: 0/2, pods: 0/5 <age>
  timed pods: 0/1 <age>
$ cat > pod <<'EOF'
> kubectl run $1 --image=nginx:1.27 --restart=Never --overrides='{"spec":{'$3'"containers":[{"name":"app","image":"nginx:1.27","resources":{"requests":{'$2'}}}]}}'
> EOF
$ sh pod free
  pod/free created
$ sh pod second-free
  Error from server (Forbidden): pods "second-free" is forbidden: exceeded quota: cheap, requested: pods=1, used: pods=1, limited: pods=1
  [1]
$ sh pod golden '"cpu":"1500m"' '"priorityClassName":"gold",'
  pod/golden created
$ sh pod second-golden '"cpu":"100m"' '"priorityClassName":"gold",'
  Error from server (Forbidden): pods "second-golden" is forbidden: exceeded quota: gold, requested: pods=1, used: pods=1, limited: pods=1
  [1]
$ sh pod greedy '"cpu":"1"'
  Error from server (Forbidden): pods "greedy" is forbidden: exceeded quota: sized, requested: cpu=1, used: cpu=1500m, limited: cpu=2
  [1]
$ sh pod vague '"memory":"1Gi"'
  Error from server (Forbidden): pods "vague" is forbidden: failed quota: sized: must specify cpu for: app
  [1]
$ sh pod brief '"cpu":"8"' '"activeDeadlineSeconds":3600,'
  pod/brief created
~ kubectl get quota
  NAME REQUEST LIMIT AGE
  cheap pods: 1/1 <age>
  gold pods: 1/1 <age>
  sized cpu: 1500m/2, pods: 1/5 <age>
  timed pods: 1/1 <age>

# A Pod that has finished gives its share back, though it still counts as an object.
$ kubectl create quota things --hard=count/pods=9,count/deployments.apps=1,count/widgets.example.com=1,secrets=0,services.nodeports=1,requests.storage=3Gi,fast.storageclass.storage.k8s.io/persistentvolumeclaims=1
  resourcequota/things created
$ kubectl annotate pod golden muster.sim/run-for=1s
  pod/golden annotated
~ kubectl get quota gold sized things -o json | jq -cS '.items[].status.used'
  {"pods":"0"}
  {"cpu":"0","pods":"0"}
  {"count/deployments.apps":"0","count/pods":"3","fast.storageclass.storage.k8s.io/persistentvolumeclaims":"0","requests.storage":"0","secrets":"0","services.nodeports":"0"}
$ kubectl create deployment one --image=nginx:1.27 --replicas=0 && kubectl create deployment two --image=nginx:1.27 --replicas=0
  deployment.apps/one created
  error: failed to create deployment: deployments.apps "two" is forbidden: exceeded quota: things, requested: count/deployments.apps=1, used: count/deployments.apps=1, limited: count/deployments.apps=1
  [1]
$ kubectl create secret generic key
  error: failed to create secret secrets "key" is forbidden: exceeded quota: things, requested: secrets=1, used: secrets=0, limited: secrets=0
  [1]
$ kubectl create service clusterip web --tcp=80,443
  service/web created
$ kubectl patch service web -p '{"spec":{"type":"NodePort"}}'
  Error from server (Forbidden): services "web" is forbidden: exceeded quota: things, requested: services.nodeports=2, used: services.nodeports=0, limited: services.nodeports=1
  [1]
$ cat > claim <<'EOF'
> echo '{"apiVersion":"v1","kind":"PersistentVolumeClaim","metadata":{"name":"'$1'"},"spec":{"storageClassName":"'$2'","accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"'$3'"}}}}' | kubectl create -f -
> EOF
$ sh claim a fast 2Gi
  persistentvolumeclaim/a created
$ sh claim b fast 512Mi
  Error from server (Forbidden): error when creating "STDIN": persistentvolumeclaims "b" is forbidden: exceeded quota: things, requested: fast.storageclass.storage.k8s.io/persistentvolumeclaims=1, used: fast.storageclass.storage.k8s.io/persistentvolumeclaims=1, limited: fast.storageclass.storage.k8s.io/persistentvolumeclaims=1
  [1]
$ sh claim c slow 1536Mi
  Error from server (Forbidden): error when creating "STDIN": persistentvolumeclaims "c" is forbidden: exceeded quota: things, requested: requests.storage=1536Mi, used: requests.storage=2Gi, limited: requests.storage=3Gi
  [1]
