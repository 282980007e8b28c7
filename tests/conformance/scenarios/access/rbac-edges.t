# The rights that apply, escalation, impersonation and certificates need, and the words of each refusal.
$ kubectl create role patcher --verb=get,patch,update --resource=configmaps,leases.coordination.k8s.io,rolebindings,roles
> kubectl create role creator --verb=create --resource=rolebindings,roles
> kubectl create rolebinding patcher --role=patcher --user=ann; kubectl create rolebinding creator --role=creator --user=ann
  role.rbac.authorization.k8s.io/patcher created
  role.rbac.authorization.k8s.io/creator created
  rolebinding.rbac.authorization.k8s.io/patcher created
  rolebinding.rbac.authorization.k8s.io/creator created
~ kubectl auth can-i create roles --as ann
  yes

# An apply or an update that creates its object needs the right to create.
$ echo '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "new"}}' | kubectl --as ann apply --server-side -f -
  Error from server (Forbidden): configmaps "new" is forbidden: User "ann" cannot create resource "configmaps" in API group "" in the namespace "default"
  [1]
$ echo '{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "new"}}' |
> kubectl --as ann replace --raw /apis/coordination.k8s.io/v1/namespaces/default/leases/new -f -
  Error from server (Forbidden): leases.coordination.k8s.io "new" is forbidden: User "ann" cannot create resource "leases" in API group "coordination.k8s.io" in the namespace "default"
  [1]

# A binding needs its role to exist, and a change to a role's finalizers grants nothing.
$ kubectl --as ann create rolebinding early --role=later --user=bob
  error: failed to create rolebinding: rolebindings.rbac.authorization.k8s.io "later" not found
  [1]
$ kubectl create role strong --verb=delete --resource=secrets
  role.rbac.authorization.k8s.io/strong created
$ kubectl --as ann patch role strong --type=merge -p '{"metadata": {"finalizers": ["example.com/keep"]}}'
  role.rbac.authorization.k8s.io/strong patched
$ kubectl --as ann label role strong seen=yes
  Error from server (Forbidden): roles.rbac.authorization.k8s.io "strong" is forbidden: user "ann" (groups=["system:authenticated"]) is attempting to grant RBAC permissions not currently held:
  {APIGroups:[""], Resources:["secrets"], Verbs:["delete"]}
  [1]

# Each part of an impersonation is a right of its own.
$ kubectl create serviceaccount robot; kubectl create clusterrole actor --verb=impersonate --resource=users --resource-name=ann
> kubectl create clusterrolebinding actor --clusterrole=actor --serviceaccount=default:robot; kubectl create token robot > token
  serviceaccount/robot created
  clusterrole.rbac.authorization.k8s.io/actor created
  clusterrolebinding.rbac.authorization.k8s.io/actor created
~ kubectl --token "$(cat token)" --as ann auth whoami -o json | jq -c .status.userInfo
  {"username":"ann","groups":["system:authenticated"]}
$ kubectl --token "$(cat token)" --as ann --as-group dev get --raw /api
  Error from server (Forbidden): groups "dev" is forbidden: User "system:serviceaccount:default:robot" cannot impersonate resource "groups" in API group "" at the cluster scope
  [1]
$ kubectl --token "$(cat token)" --as ann --as-uid 7 get --raw /api
  Error from server (Forbidden): uids.authentication.k8s.io "7" is forbidden: User "system:serviceaccount:default:robot" cannot impersonate resource "uids" in API group "authentication.k8s.io" at the cluster scope
  [1]
$ kubectl --token "$(cat token)" --as system:serviceaccount:default:default get --raw /api
  Error from server (Forbidden): serviceaccounts "default" is forbidden: User "system:serviceaccount:default:robot" cannot impersonate resource "serviceaccounts" in API group "" in the namespace "default"
  [1]
$ kubectl --as system:anonymous get --raw /api
  Error from server (Forbidden): forbidden: User "system:anonymous" cannot get path "/api"
  [1]
$ kubectl --as '<b>' get --raw /apis/absent.example.com/v1/things
  Error from server (Forbidden): things.absent.example.com is forbidden: User "&lt;b&gt;" cannot list resource "things" in API group "absent.example.com" at the cluster scope
  [1]

# Reviews.
$ review() { jq -n --arg kind "$1" --argjson rest "$2" '{apiVersion: "authorization.k8s.io/v1", kind: $kind} + $rest' |
> kubectl create --raw "/apis/authorization.k8s.io/v1/$3" -f - | jq -c .status; }
> review LocalSubjectAccessReview '{"spec": {"user": "ann", "resourceAttributes": {"namespace": "default", "verb": "get", "resource": "configmaps"}}}' namespaces/default/localsubjectaccessreviews
> review LocalSubjectAccessReview '{"spec": {"user": "ann", "resourceAttributes": {"namespace": "other", "verb": "get", "resource": "configmaps"}}}' namespaces/default/localsubjectaccessreviews
> review SubjectAccessReview '{"spec": {"groups": ["system:masters"], "nonResourceAttributes": {"verb": "get", "path": "/any"}}}' subjectaccessreviews
> review SubjectAccessReview '{"spec": {"user": "ann", "nonResourceAttributes": {"verb": "get", "path": "/api"}}}' subjectaccessreviews
> review SubjectAccessReview '{"metadata": {"name": "x"}, "spec": {"user": "ann", "nonResourceAttributes": {}}}' subjectaccessreviews 2>&1 | grep -o 'must be empty'
  {"allowed":true,"reason":"RBAC: allowed by RoleBinding \"patcher/default\" of Role \"patcher\" to User \"ann\""}
  The request is invalid: spec.resourceAttributes.namespace: Invalid value: "other": must match metadata.namespace
  {"allowed":true}
  {"allowed":false}
  must be empty
  [1]
$ kubectl create token robot --audience=vault > foreign; for token in "$(cat foreign)" made-up; do
> jq -n --arg token "$token" '{apiVersion: "authentication.k8s.io/v1", kind: "TokenReview", spec: {token: $token, audiences: ["other"]}}' |
> kubectl create -f - -o json | jq -c .status; done
  {"error":"[invalid bearer token, token audiences [\"vault\"] is invalid for the target audiences [\"other\"]]","user":{}}
  {"error":"invalid bearer token","user":{}}

# A token can be bound to a Node, or to a Pod of its own account.
$ kubectl run own --image=i --overrides '{"spec": {"serviceAccountName": "robot", "nodeName": "node-0"}}'
  pod/own created
$ for bound in 'Pod --bound-object-name=own' 'Node --bound-object-name=node-0'; do
> kubectl --token "$(kubectl create token robot --bound-object-kind=$bound)" auth whoami -o json | jq -c '.status.userInfo.extra | keys'; done
  ["authentication.kubernetes.io/credential-id","authentication.kubernetes.io/node-name","authentication.kubernetes.io/node-uid","authentication.kubernetes.io/pod-name","authentication.kubernetes.io/pod-uid"]
  ["authentication.kubernetes.io/credential-id","authentication.kubernetes.io/node-name","authentication.kubernetes.io/node-uid"]
$ kubectl create token default --bound-object-kind=Pod --bound-object-name=own
  error: failed to create token: cannot bind token for serviceaccount "default" to pod running with different serviceaccount name.
  [1]
$ kubectl create token robot --bound-object-kind=Pod --bound-object-name=own --bound-object-uid=1
  error: failed to create token: Operation cannot be fulfilled on Pod "own": the UID in the bound object reference (1) does not match the UID in record. The object might have been deleted and then recreated
  [1]
$ kubectl --as ann create token robot
  error: failed to create token: serviceaccounts "robot" is forbidden: User "ann" cannot create resource "serviceaccounts/token" in API group "" in the namespace "default"
  [1]

# A request for a certificate names who made it, and approving it needs a right over its signer.
$ kubectl create clusterrole requester --verb=create,get,update --resource=certificatesigningrequests,certificatesigningrequests/approval,certificatesigningrequests/status
> kubectl create clusterrolebinding requester --clusterrole=requester --user=ann
> for group in dev system:masters; do
> openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -subj "/O=$group/CN=ann" 2> /dev/null | jq -Rs --arg name "${group#*:}" \
> '{apiVersion: "certificates.k8s.io/v1", kind: "CertificateSigningRequest", metadata: {name: $name},
> spec: {request: @base64, signerName: "kubernetes.io/kube-apiserver-client", usages: ["client auth"], username: "root"}}' > "${group#*:}.json"; done
  clusterrole.rbac.authorization.k8s.io/requester created
  clusterrolebinding.rbac.authorization.k8s.io/requester created
~ kubectl auth can-i create certificatesigningrequests --all-namespaces --as ann
  yes
$ kubectl --as ann create -f dev.json -o json | jq -c '.spec | {username, groups}'
  {"username":"ann","groups":["system:authenticated"]}
$ kubectl --as ann create -f masters.json
  Error from server (Forbidden): error when creating "masters.json": certificatesigningrequests.certificates.k8s.io "masters" is forbidden: use of kubernetes.io/kube-apiserver-client signer with system:masters group is not allowed
  [1]
$ kubectl --as ann certificate approve dev
  Error from server (Forbidden): certificatesigningrequests.certificates.k8s.io "dev" is forbidden: user not permitted to approve requests with signerName "kubernetes.io/kube-apiserver-client"
  [1]
$ kubectl get csr dev -o json | jq '.status.conditions = [{type: "Failed", status: "True"}]' |
> kubectl --as ann replace --raw /apis/certificates.k8s.io/v1/certificatesigningrequests/dev/status -f -
  Error from server (Forbidden): certificatesigningrequests.certificates.k8s.io "dev" is forbidden: user not permitted to sign requests with signerName "kubernetes.io/kube-apiserver-client"
  [1]
$ kubectl certificate deny dev
  certificatesigningrequest.certificates.k8s.io/dev denied
$ kubectl get csr dev -o json | jq '.status.conditions = []' | kubectl replace --raw /apis/certificates.k8s.io/v1/certificatesigningrequests/dev/approval -f -
  The CertificateSigningRequest "dev" is invalid: status.conditions: Forbidden: updates may not remove a condition of type "Denied"
  [1]
