# reference flags: --identities
# What a signer may store, and the signers and the approver for kubelets.
$ cat > ask <<'EOF'
> name=$1 signer=$2 usages=$3; shift 3
> request=$(openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -subj /O=system:nodes/CN=system:node:one "$@" 2>/dev/null | base64 -w0)
> echo "{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {name: $name}, spec: {signerName: $signer, request: $request, usages: [$usages]}}" | kubectl create -f -
> EOF
> sh ask own example.com/own 'client auth'; sh ask legacy kubernetes.io/legacy-unknown 'client auth'
  certificatesigningrequest.certificates.k8s.io/own created
  The CertificateSigningRequest "legacy" is invalid: spec.signerName: Invalid value: "kubernetes.io/legacy-unknown": the legacy signerName is not allowed via this API version
  [1]
$ give() { kubectl patch csr own --subresource=status --type=merge -p "{\"status\": {\"certificate\": \"$(base64 -w0)\"}}" 2>&1 | sed 's/x509: .*/x509/'; }
> openssl req -x509 -key key -subj /CN=own > good
> echo words | give
> printf -- '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n' | give
> printf -- '-----BEGIN CERTIFICATE-----\n-----END CERTIFICATE-----\n' | give
> head -3 good | give
> cat good key | give
> sed '1a Note: one\n' good | give
> (echo before; cat good; echo between; cat good; echo after) | give
  The CertificateSigningRequest "own" is invalid: status.certificate: Invalid value: "<certificate data>": must contain at least one CERTIFICATE PEM block
  The CertificateSigningRequest "own" is invalid: status.certificate: Invalid value: "<certificate data>": x509
  The CertificateSigningRequest "own" is invalid: status.certificate: Invalid value: "<certificate data>": found CERTIFICATE PEM block containing 0 certificates
  The CertificateSigningRequest "own" is invalid: status.certificate: Invalid value: "<certificate data>": must contain at least one CERTIFICATE PEM block
  The CertificateSigningRequest "own" is invalid: status.certificate: Invalid value: "<certificate data>": only CERTIFICATE PEM blocks are allowed, found "PRIVATE KEY"
  The CertificateSigningRequest "own" is invalid: status.certificate: Invalid value: "<certificate data>": no PEM block headers are permitted
  certificatesigningrequest.certificates.k8s.io/own patched
$ sh ask client kubernetes.io/kube-apiserver-client-kubelet 'client auth, digital signature'
> sh ask serving kubernetes.io/kubelet-serving 'server auth, digital signature' -addext subjectAltName=DNS:one
> sh ask nameless kubernetes.io/kubelet-serving 'server auth, digital signature'
> sh ask mail kubernetes.io/kubelet-serving 'server auth, digital signature' -addext subjectAltName=DNS:one,email:one@example.com
> sh ask wide kubernetes.io/kubelet-serving 'server auth, client auth, digital signature' -addext subjectAltName=DNS:one
> kubectl certificate approve serving nameless mail wide
  certificatesigningrequest.certificates.k8s.io/client created
  certificatesigningrequest.certificates.k8s.io/serving created
  certificatesigningrequest.certificates.k8s.io/nameless created
  certificatesigningrequest.certificates.k8s.io/mail created
  certificatesigningrequest.certificates.k8s.io/wide created
  certificatesigningrequest.certificates.k8s.io/serving approved
  certificatesigningrequest.certificates.k8s.io/nameless approved
  certificatesigningrequest.certificates.k8s.io/mail approved
  certificatesigningrequest.certificates.k8s.io/wide approved
~ kubectl get csr client serving nameless mail wide -o json | jq -c '.items[] | [.metadata.name, .status.certificate != null, (.status.conditions[]? | .reason, .message)]'
  ["client",true,"AutoApproved","Auto approving kubelet client certificate after SubjectAccessReview."]
  ["serving",true,"KubectlApprove","This CSR was approved by kubectl certificate approve."]
  ["nameless",false,"KubectlApprove","This CSR was approved by kubectl certificate approve.","SignerValidationFailure","DNS or IP subjectAltName is required"]
  ["mail",false,"KubectlApprove","This CSR was approved by kubectl certificate approve.","SignerValidationFailure","Email subjectAltNames are not allowed"]
  ["wide",false,"KubectlApprove","This CSR was approved by kubectl certificate approve.","SignerValidationFailure","usages did not match [digital signature key encipherment server auth]"]
$ kubectl get csr serving -o jsonpath='{.status.certificate}' | base64 -d | openssl x509 -noout -ext extendedKeyUsage,subjectAltName
  X509v3 Extended Key Usage:
      TLS Web Server Authentication
  X509v3 Subject Alternative Name:
      DNS:one
