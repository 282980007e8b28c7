# reference flags: --webhooks
# Webhooks are asked about a namespace's default ServiceAccount and its kube-root-ca.crt.
$ $FILES/webhook
$ patch=$(echo -n '[{"op":"add","path":"/imagePullSecrets","value":[{"name":"registry"}]}]' | basenc --base64url -w0)
> $FILES/hook Mutating pull "patch/$patch" serviceaccounts; $FILES/hook Validating guard deny configmaps
  mutatingwebhookconfiguration.admissionregistration.k8s.io/pull created
  validatingwebhookconfiguration.admissionregistration.k8s.io/guard created
~ kubectl create configmap probe --dry-run=server 2>&1 | grep -c 'not today'
  1
  [1]
$ kubectl create namespace shop
  namespace/shop created
~ kubectl -n shop get serviceaccount default -o jsonpath='{.imagePullSecrets[*].name}'
  registry
~ jq -r 'select(.namespace == "shop") | "\(.name) \(.userInfo.username | test("^system:|^admin$"))"' calls.jsonl | sort -u
  default true
  kube-root-ca.crt true

# What is refused is tried again.
= kubectl -n shop get configmaps -o name
$ kubectl delete validatingwebhookconfiguration guard
  validatingwebhookconfiguration.admissionregistration.k8s.io "guard" deleted
~ kubectl -n shop get configmaps -o name
  configmap/kube-root-ca.crt
