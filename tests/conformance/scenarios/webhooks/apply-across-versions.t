# reference flags: --webhooks
# A manager owns paths in the version that it wrote, so conflicts and pruning go through the conversion webhook.
$ $FILES/webhook; source hook.env; kubectl create -f - <<EOF
> apiVersion: apiextensions.k8s.io/v1
> kind: CustomResourceDefinition
> metadata: {name: doors.house.example}
> spec:
>   group: house.example
>   scope: Namespaced
>   names: {plural: doors, kind: Door}
>   conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: $HOOK/convert, caBundle: $CA}}}
>   versions:
>   - {name: v1, served: true, storage: false, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {address: {type: string}, colour: {type: string}}}}}}}
>   - {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {host: {type: string}, port: {type: integer}, colour: {type: string}}}}}}}
> EOF
> cat > apply <<'EOF'
> echo "{\"apiVersion\": \"house.example/$2\", \"kind\": \"Door\", \"metadata\": {\"name\": \"front\"}, \"spec\": $3}" |
>   kubectl apply --server-side --field-manager="$1" $4 -f - 2>&1 | head -1
> EOF
> echo 'kubectl get doors.v2.house.example front -o json --show-managed-fields | jq -cS "{spec, owners: [.metadata.managedFields[] | {manager, apiVersion, fieldsV1}] | sort}"' > show
> kubectl wait --for=condition=Established crd/doors.house.example
  customresourcedefinition.apiextensions.k8s.io/doors.house.example created
  customresourcedefinition.apiextensions.k8s.io/doors.house.example condition met
$ sh apply one v1 '{"address": "porch:80"}'; sh show
  door.house.example/front serverside-applied
  {"owners":[{"apiVersion":"house.example/v1","fieldsV1":{"f:spec":{"f:address":{}}},"manager":"one"}],"spec":{"host":"porch","port":80}}
$ sh apply two v2 '{"host": "hall", "port": 80}'
  error: Apply failed with 1 conflict: conflict with "one": .spec.address
$ sh apply two v2 '{"host": "hall", "port": 80}' --force-conflicts; sh show
  door.house.example/front serverside-applied
  {"owners":[{"apiVersion":"house.example/v2","fieldsV1":{"f:spec":{"f:host":{},"f:port":{}}},"manager":"two"}],"spec":{"host":"hall","port":80}}
$ sh apply two v1 '{"colour": "red"}'; sh show
  door.house.example/front serverside-applied
  {"owners":[{"apiVersion":"house.example/v1","fieldsV1":{"f:spec":{"f:colour":{}}},"manager":"two"}],"spec":{"colour":"red"}}
$ sh apply one v1 '{"address": "yard:1"}'; sh apply three v2 '{"host": "yard", "port": 1}'; sh apply one v1 '{"colour": "red"}'; sh show
  door.house.example/front serverside-applied
  door.house.example/front serverside-applied
  door.house.example/front serverside-applied
  {"owners":[{"apiVersion":"house.example/v1","fieldsV1":{"f:spec":{"f:colour":{}}},"manager":"one"},{"apiVersion":"house.example/v1","fieldsV1":{"f:spec":{"f:colour":{}}},"manager":"two"},{"apiVersion":"house.example/v2","fieldsV1":{"f:spec":{"f:host":{},"f:port":{}}},"manager":"three"}],"spec":{"colour":"red","host":"yard","port":1}}
$ kubectl patch doors.v1.house.example front --type=merge -p '{"spec": {"address": "yard:2"}}'; sh show
  door.house.example/front patched
  {"owners":[{"apiVersion":"house.example/v1","fieldsV1":{"f:spec":{"f:address":{}}},"manager":"kubectl-patch"},{"apiVersion":"house.example/v1","fieldsV1":{"f:spec":{"f:colour":{}}},"manager":"one"},{"apiVersion":"house.example/v1","fieldsV1":{"f:spec":{"f:colour":{}}},"manager":"two"},{"apiVersion":"house.example/v2","fieldsV1":{"f:spec":{"f:host":{}}},"manager":"three"}],"spec":{"colour":"red","host":"yard","port":2}}
