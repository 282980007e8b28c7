# Endpoints and EndpointSlices for named ports, headless Services, hints, and addresses that a user wrote.
$ kubectl apply -f - <<EOF
> {apiVersion: v1, kind: Pod, metadata: {name: first, labels: {app: web}}, spec: {nodeName: node-0, hostname: one, subdomain: peers,
>   containers: [{name: main, image: "web:1", ports: [{name: http, containerPort: 81}]}]}}
> ---
> {apiVersion: v1, kind: Pod, metadata: {name: second, labels: {app: web}, annotations: {muster.sim/ready: "false"}},
>   spec: {nodeName: node-1, containers: [{name: main, image: "web:1"}]}}
> ---
> {apiVersion: v1, kind: Service, metadata: {name: web, labels: {team: shop}}, spec: {selector: {app: web}, trafficDistribution: PreferClose,
>   ports: [{name: site, port: 80, targetPort: http, appProtocol: http}, {name: dns, port: 53, protocol: UDP}]}}
> ---
> {apiVersion: v1, kind: Service, metadata: {name: named}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}}
> ---
> {apiVersion: v1, kind: Service, metadata: {name: peers}, spec: {selector: {app: web}, clusterIP: None, publishNotReadyAddresses: true}}
> ---
> {apiVersion: v1, kind: Service, metadata: {name: empty}, spec: {selector: {app: none}, ports: [{port: 80}]}}
> ---
> {apiVersion: v1, kind: Service, metadata: {name: manual}, spec: {ports: [{port: 80}]}}
> ---
> {apiVersion: v1, kind: Endpoints, metadata: {name: manual, labels: {team: db}, annotations: {note: outside}},
>   subsets: [{addresses: [{ip: 10.1.1.1, hostname: db}], notReadyAddresses: [{ip: 10.1.1.2}], ports: [{port: 80}]}]}
> EOF
  pod/first created
  pod/second created
  service/web created
  service/named created
  service/peers created
  service/empty created
  service/manual created
  Warning: v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice
  endpoints/manual created
$ cat > show <<'EOF'
> kubectl get endpointslices -l kubernetes.io/service-name=$1 -o json | jq -cS '.items[] |
>   [.metadata.labels, .metadata.annotations.note, .ports, (.endpoints // [] | sort_by(.targetRef.name, .addresses))]' | sort
> kubectl get endpoints $1 -o json 2>/dev/null | jq -cS '.metadata.labels, (.subsets // [] |
>   map(map_values(sort_by(.name, .targetRef.name))) | sort_by(.ports)[])'
> EOF
~ kubectl get endpointslices --field-selector metadata.name!=kubernetes -o json | jq '[.items[].endpoints[]? | select(.conditions.ready)] | length'
  5
~ kubectl get endpoints --field-selector metadata.name!=kubernetes -o json 2>/dev/null | jq '[.items[].subsets[]? | (.addresses, .notReadyAddresses)[]?] | length'
  8

# A Pod is listed with the ports that it has.
~ sh show web
  [{"endpointslice.kubernetes.io/managed-by":"endpointslice-controller.k8s.io","kubernetes.io/service-name":"web","team":"shop"},null,[{"appProtocol":"http","name":"site","port":81,"protocol":"TCP"},{"name":"dns","port":53,"protocol":"UDP"}],[{"addresses":["<ip>"],"conditions":{"ready":true,"serving":true,"terminating":false},"hints":{"forZones":[{"name":"zone-a"}]},"nodeName":"node-0","targetRef":{"kind":"Pod","name":"first","namespace":"default","uid":"<uid>"},"zone":"zone-a"}]]
  [{"endpointslice.kubernetes.io/managed-by":"endpointslice-controller.k8s.io","kubernetes.io/service-name":"web","team":"shop"},null,[{"name":"dns","port":53,"protocol":"UDP"}],[{"addresses":["<ip>"],"conditions":{"ready":false,"serving":false,"terminating":false},"nodeName":"node-1","targetRef":{"kind":"Pod","name":"second","namespace":"default","uid":"<uid>"},"zone":"zone-b"}]]
  {"endpoints.kubernetes.io/managed-by":"endpoint-controller","team":"shop"}
  {"addresses":[{"ip":"<ip>","nodeName":"node-0","targetRef":{"kind":"Pod","name":"first","namespace":"default","uid":"<uid>"}}],"ports":[{"appProtocol":"http","name":"site","port":81,"protocol":"TCP"}]}
  {"addresses":[{"ip":"<ip>","nodeName":"node-0","targetRef":{"kind":"Pod","name":"first","namespace":"default","uid":"<uid>"}}],"notReadyAddresses":[{"ip":"<ip>","nodeName":"node-1","targetRef":{"kind":"Pod","name":"second","namespace":"default","uid":"<uid>"}}],"ports":[{"name":"dns","port":53,"protocol":"UDP"}]}
~ sh show named
  [{"endpointslice.kubernetes.io/managed-by":"endpointslice-controller.k8s.io","kubernetes.io/service-name":"named"},null,[{"name":"","port":81,"protocol":"TCP"}],[{"addresses":["<ip>"],"conditions":{"ready":true,"serving":true,"terminating":false},"nodeName":"node-0","targetRef":{"kind":"Pod","name":"first","namespace":"default","uid":"<uid>"},"zone":"zone-a"}]]
  [{"endpointslice.kubernetes.io/managed-by":"endpointslice-controller.k8s.io","kubernetes.io/service-name":"named"},null,null,[{"addresses":["<ip>"],"conditions":{"ready":false,"serving":false,"terminating":false},"nodeName":"node-1","targetRef":{"kind":"Pod","name":"second","namespace":"default","uid":"<uid>"},"zone":"zone-b"}]]
  {"endpoints.kubernetes.io/managed-by":"endpoint-controller"}
  {"addresses":[{"ip":"<ip>","nodeName":"node-0","targetRef":{"kind":"Pod","name":"first","namespace":"default","uid":"<uid>"}}],"ports":[{"port":81,"protocol":"TCP"}]}

# A headless Service needs no ports, and gives Pods their hostnames.
~ sh show peers
  [{"endpointslice.kubernetes.io/managed-by":"endpointslice-controller.k8s.io","kubernetes.io/service-name":"peers","service.kubernetes.io/headless":""},null,null,[{"addresses":["<ip>"],"conditions":{"ready":true,"serving":true,"terminating":false},"hostname":"one","nodeName":"node-0","targetRef":{"kind":"Pod","name":"first","namespace":"default","uid":"<uid>"},"zone":"zone-a"},{"addresses":["<ip>"],"conditions":{"ready":true,"serving":false,"terminating":false},"nodeName":"node-1","targetRef":{"kind":"Pod","name":"second","namespace":"default","uid":"<uid>"},"zone":"zone-b"}]]
  {"endpoints.kubernetes.io/managed-by":"endpoint-controller","service.kubernetes.io/headless":""}
  {"addresses":[{"hostname":"one","ip":"<ip>","nodeName":"node-0","targetRef":{"kind":"Pod","name":"first","namespace":"default","uid":"<uid>"}},{"ip":"<ip>","nodeName":"node-1","targetRef":{"kind":"Pod","name":"second","namespace":"default","uid":"<uid>"}}]}
~ sh show empty
  [{"endpointslice.kubernetes.io/managed-by":"endpointslice-controller.k8s.io","kubernetes.io/service-name":"empty"},null,null,[]]
  {"endpoints.kubernetes.io/managed-by":"endpoint-controller"}

# Endpoints that a user wrote are mirrored, and go with their Service.
~ sh show manual
  [{"endpointslice.kubernetes.io/managed-by":"endpointslicemirroring-controller.k8s.io","kubernetes.io/service-name":"manual","team":"db"},"outside",[{"name":"","port":80,"protocol":"TCP"}],[{"addresses":["<ip>"],"conditions":{"ready":true},"hostname":"db"},{"addresses":["<ip>"],"conditions":{"ready":false}}]]
  {"team":"db"}
  {"addresses":[{"hostname":"db","ip":"<ip>"}],"notReadyAddresses":[{"ip":"<ip>"}],"ports":[{"port":80,"protocol":"TCP"}]}
$ kubectl delete service manual empty
  service "manual" deleted from default namespace
  service "empty" deleted from default namespace
~ kubectl get endpoints,endpointslices -o name 2>/dev/null | grep -cE 'manual|empty'
  0
  [1]
