# A write can be answered with a Table.
$ cat > table <<'EOF'
> $FILES/request "$@" -H 'Accept: application/json;as=Table;v=v1;g=meta.k8s.io'
> jq -c '[.kind, [.columnDefinitions[0:2][]?.name], [.rows[]? | .cells[0:2], .object.kind]]' reply
> EOF
$ bash table /api/v1/namespaces/default/configmaps -H 'Content-Type: application/json' -d '{"metadata":{"name":"a"},"data":{"a":"1"}}'
  201
  ["Table",["Name","Data"],[["a",1],"PartialObjectMetadata"]]
$ bash table '/api/v1/namespaces/default/configmaps/a?includeObject=Object&dryRun=All' -X PATCH -H 'Content-Type: application/merge-patch+json' -d '{"data":{"b":"1"}}'
  200
  ["Table",["Name","Data"],[["a",2],"ConfigMap"]]
$ bash table /api/v1/namespaces/default/configmaps/a -X DELETE
  200
  ["Status",[],[]]
$ kubectl create deployment web --image=web:1 --replicas=0; kubectl run solo --image=web:1 --overrides='{"spec":{"nodeSelector":{"no":"node"}}}'
  deployment.apps/web created
  pod/solo created
$ bash table /apis/apps/v1/namespaces/default/deployments/web/scale -X PATCH -H 'Content-Type: application/merge-patch+json' -d '{"spec":{"replicas":2}}'
  200
  ["Table",["Name","Desired"],[["web",2],"PartialObjectMetadata"]]
$ bash table /api/v1/namespaces/default/pods/solo/eviction -H 'Content-Type: application/json' -d '{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"solo"}}'
  406
  ["Status",[],[]]
$ bash table /api/v1/namespaces/default/pods/solo -X DELETE
  200
  ["Table",["Name","Ready"],[["solo","0/1"],"PartialObjectMetadata"]]

# A collection can be deleted a page at a time.
$ for name in a b c d e; do echo "{\"apiVersion\":\"v1\",\"kind\":\"ConfigMap\",\"metadata\":{\"name\":\"$name\",\"labels\":{\"old\":\"\"}}}"; done | kubectl create -f - | wc -l
  5
$ bash table '/api/v1/namespaces/default/configmaps?labelSelector=old&limit=2' -X DELETE
  200
  ["Table",["Name","Data"],[["a",0],"PartialObjectMetadata",["b",0],"PartialObjectMetadata"]]
$ $FILES/request "/api/v1/namespaces/default/configmaps?labelSelector=old&limit=1&continue=$(jq -r .metadata.continue reply)" -X DELETE; jq -c '[.items[].metadata.name]' reply
  200
  ["c"]
$ $FILES/request '/api/v1/namespaces/default/configmaps?labelSelector=old' -X DELETE -H 'Accept: text/html'
  406
$ kubectl get configmaps -l old -o name
  configmap/d
  configmap/e

# A kind that is no text is refused, and so is a merge patch that changes it.
$ for type in merge strategic-merge; do $FILES/request /api/v1/namespaces/default/configmaps/e -X PATCH -H "Content-Type: application/$type-patch+json" -d '{"kind":3}'; done
  422
  422
$ $FILES/request /api/v1/namespaces/default/configmaps/e -X PATCH -H 'Content-Type: application/merge-patch+json' -d '{"kind":"Other"}'
  422
