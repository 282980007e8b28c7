# reference flags: --webhooks
# A write whose client has gone while a webhook was asked is not made.
$ $FILES/webhook; $FILES/hook Validating slow slow secrets
  validatingwebhookconfiguration.admissionregistration.k8s.io/slow created
~ kubectl create secret generic probe --dry-run=server > /dev/null; grep -c -m1 probe calls.jsonl
  1
$ $FILES/request /api/v1/namespaces/default/secrets --max-time 2 -H 'Content-Type: application/json' -d '{"metadata":{"name":"abandoned"}}'
  000
  [28]

# This one is asked about later, and so is answered later.
$ kubectl create secret generic awaited
  secret/awaited created
$ kubectl get secrets -o name
  secret/awaited
