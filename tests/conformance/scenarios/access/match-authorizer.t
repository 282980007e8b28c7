# A webhook's match conditions can ask what the requester may do.
# reference flags: --webhooks
$ kubectl create role writer --verb=create --resource=configmaps; kubectl create rolebinding writers --role=writer --user=ann --user=bob
> kubectl create role breakglass --verb=delete --resource=configmaps --resource-name=guarded; kubectl create rolebinding breakglass --role=breakglass --user=bob
> kubectl create -f - <<EOF
> apiVersion: admissionregistration.k8s.io/v1
> kind: ValidatingWebhookConfiguration
> metadata: {name: guard}
> webhooks:
> - name: guard.example.com
>   admissionReviewVersions: [v1]
>   sideEffects: None
>   clientConfig: {service: {namespace: default, name: absent}}
>   rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
>   matchConditions:
>   - {name: may-not-delete, expression: "!authorizer.requestResource.check('delete').allowed()"}
>   - {name: account-has-no-rights, expression: "!authorizer.serviceAccount('default', 'default').path('/api').check('get').allowed()"}
>   - {name: reason, expression: "authorizer.group('').resource('configmaps').namespace('default').check('create').reason().contains('writers/default')"}
> EOF
  role.rbac.authorization.k8s.io/writer created
  rolebinding.rbac.authorization.k8s.io/writers created
  role.rbac.authorization.k8s.io/breakglass created
  rolebinding.rbac.authorization.k8s.io/breakglass created
  validatingwebhookconfiguration.admissionregistration.k8s.io/guard created
~ kubectl --as ann create configmap guarded --dry-run=server 2>&1 | grep -o 'failed calling webhook "guard.example.com"'
  failed calling webhook "guard.example.com"
  [1]
$ kubectl --as bob create configmap guarded
  configmap/guarded created
