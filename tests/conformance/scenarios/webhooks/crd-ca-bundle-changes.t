# A definition is established once its placeholder bundle is replaced, and may not go back to one.
$ kubectl create -f - <<EOF
> apiVersion: apiextensions.k8s.io/v1
> kind: CustomResourceDefinition
> metadata: {name: skis.toys.example.com}
> spec:
>   group: toys.example.com
>   scope: Cluster
>   names: {plural: skis, kind: Ski}
>   versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
>   conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1/", caBundle: Cg==}}}
> EOF
  customresourcedefinition.apiextensions.k8s.io/skis.toys.example.com created
~ kubectl get crd skis.toys.example.com -o jsonpath='{.status.conditions[?(@.type=="Established")].message}'
  The conversion webhook CABundle is invalid
$ openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out crt -subj /CN=skis 2>/dev/null
$ kubectl patch crd skis.toys.example.com --type merge -p '{"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":"'$(base64 -w0 crt)'"}}}}}'
  customresourcedefinition.apiextensions.k8s.io/skis.toys.example.com patched
~ kubectl get crd skis.toys.example.com -o jsonpath='{.status.conditions[?(@.type=="Established")].status}'
  True
$ kubectl patch crd skis.toys.example.com --type merge -p '{"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":"Cg=="}}}}}' 2>&1 || true
  The CustomResourceDefinition "skis.toys.example.com" is invalid: spec.conversion.webhookClientConfig.caBundle: Invalid value: "Cg==": unable to load root certificates: unable to parse bytes as PEM block
