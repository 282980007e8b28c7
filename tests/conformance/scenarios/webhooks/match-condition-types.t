# A match condition must be a bool, and may use only what Kubernetes declares.
$ kubectl create --dry-run=server -f - 2>&1 <<EOF || true
> apiVersion: admissionregistration.k8s.io/v1
> kind: MutatingWebhookConfiguration
> metadata: {name: typed}
> webhooks:
> - name: typed.example.com
>   sideEffects: None
>   admissionReviewVersions: [v1]
>   clientConfig: {url: "https://127.0.0.1:1/"}
>   matchConditions:
>   - {name: dynamic, expression: "object.spec.on"}
>   - {name: list, expression: "request.userInfo.groups"}
>   - {name: field, expression: "request.uid == ''"}
>   - {name: function, expression: "object.x.frob()"}
>   - {name: blank, expression: " "}
>   - {name: fine, expression: "authorizer.requestResource.check('get').allowed() && oldObject == null"}
> EOF
  The MutatingWebhookConfiguration "typed" is invalid:
  * webhooks[0].matchConditions[0].expression: Invalid value: "object.spec.on": must evaluate to bool but got dyn
  * webhooks[0].matchConditions[1].expression: Invalid value: "request.userInfo.groups": must evaluate to bool but got list(string)
  * webhooks[0].matchConditions[2].expression: Invalid value: "request.uid == ''": compilation failed: ERROR: <input>:1:8: undefined field 'uid'
   | request.uid == ''
   | .......^
  * webhooks[0].matchConditions[3].expression: Invalid value: "object.x.frob()": compilation failed: ERROR: <input>:1:14: undeclared reference to 'frob' (in container '')
   | object.x.frob()
   | .............^
  * webhooks[0].matchConditions[4].expression: Required value
