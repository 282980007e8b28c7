# The parts of a Pod are checked one by one, and a few valid things draw warnings.
# `sh try EDIT` submits a good Pod as a dry run after a jq edit; examples and patterns are cut from the messages.
$ kubectl run web --image=web:1 --dry-run=client -o json > good.json
> cat > try <<'EOF'
> jq "def main: .spec.containers[0]; $1" good.json | kubectl create --dry-run=server -f - 2>&1 | sed 's/ (e\.g\. .*//'
> EOF
~ sh try .
  pod/web created (server dry run)

# A volume has one source, and a volume that is wrong cannot be mounted.
$ sh try '.spec.volumes = [{name: "a", emptyDir: {}, secret: {secretName: "b"}}] | main.volumeMounts = [{name: "a", mountPath: "/a"}]'
  The Pod "web" is invalid:
  * spec.volumes[0].secret: Forbidden: may not specify more than 1 volume type
  * spec.containers[0].volumeMounts[0].name: Not found: "a"
$ sh try '.spec.volumes = [{name: "a", configMap: {name: "b", defaultMode: 644, items: [{key: "k", path: "../k"}]}}]'
  The Pod "web" is invalid:
  * spec.volumes[0].configMap.defaultMode: Invalid value: 644: must be a number between 0 and 0777 (octal), both inclusive
  * spec.volumes[0].configMap.items[0].path: Invalid value: "../k": must not contain '..'
$ sh try '.spec.volumes = [{name: "a"}] | main.volumeMounts = [{name: "a", mountPath: "/a"}, {name: "a", mountPath: "/a", subPath: "/b"}]'
  The Pod "web" is invalid:
  * spec.containers[0].volumeMounts[1].mountPath: Invalid value: "/a": must be unique
  * spec.containers[0].volumeMounts.subPath: Invalid value: "/b": must be a relative path

# A variable has a value or one source.
$ sh try 'main.env = [{name: "A", value: "b", valueFrom: {secretKeyRef: {name: "s", key: "k"}}}, {name: "B=C"}]'
  The Pod "web" is invalid:
  * spec.containers[0].env[0].valueFrom: Invalid value: "": may not be specified when `value` is not empty
  * spec.containers[0].env[1].name: Invalid value: "B=C": a valid environment variable name must consist only of printable ASCII characters other than '='
$ sh try 'main.env = [{name: "A", valueFrom: {fieldRef: {fieldPath: "metadata.labels"}}}]'
  The Pod "web" is invalid: spec.containers[0].env[0].valueFrom.fieldRef.fieldPath: Unsupported value: "metadata.labels": supported values: "metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs"

# A probe has one handler, and only a readiness probe may need several successes.
$ sh try 'main.livenessProbe = {httpGet: {port: "8080"}, tcpSocket: {port: 80}, successThreshold: 2}'
  The Pod "web" is invalid:
  * spec.containers[0].livenessProbe.httpGet.port: Invalid value: "8080": must contain at least one letter (a-z)
  * spec.containers[0].livenessProbe.tcpSocket: Forbidden: may not specify more than 1 handler type
  * spec.containers[0].livenessProbe.successThreshold: Invalid value: 2: must be 1
$ sh try 'main.lifecycle = {preStop: {sleep: {seconds: 60}}}'
  The Pod "web" is invalid: spec.containers[0].lifecycle.preStop.sleep: Invalid value: 60: must be non-negative and less than terminationGracePeriodSeconds (30)

# An init container has probes only as a sidecar.
$ sh try '.spec.initContainers = [{name: "init", image: "init:1", readinessProbe: {tcpSocket: {port: 80}}}]'
  The Pod "web" is invalid: spec.initContainers[0].readinessProbe: Forbidden: may not be set for init containers without restartPolicy=Always
$ sh try '.spec.initContainers = [{name: "init", image: "init:1", readinessProbe: {tcpSocket: {port: 80}}, restartPolicy: "Always"}]'
  pod/web created (server dry run)

# An extended resource is whole and cannot be overcommitted.
$ sh try 'main.resources = {requests: {"example.com/gpu": "0.5"}}'
  The Pod "web" is invalid:
  * spec.containers[0].resources.requests[example.com/gpu]: Invalid value: "500m": must be an integer
  * spec.containers[0].resources.limits: Required value: Limit must be set for non overcommitable resources
$ sh try 'main.resources = {limits: {gpu: "1"}}' | grep -F 'limits['
  * spec.containers[0].resources.limits[gpu]: Invalid value: "gpu": must be a standard resource type or fully qualified
  * spec.containers[0].resources.limits[gpu]: Invalid value: "gpu": must be a standard resource for containers

# Placement.
$ sh try '.spec.tolerations = [{key: "a", effect: "NoSchedule", tolerationSeconds: 5}]'
  The Pod "web" is invalid: spec.tolerations[0].effect: Invalid value: "NoSchedule": effect must be 'NoExecute' when `tolerationSeconds` is set
$ sh try '.spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution = [{weight: 0, podAffinityTerm: {topologyKey: "zone"}}]'
  The Pod "web" is invalid: spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].weight: Invalid value: 0: must be in the range 1-100
$ sh try '.spec.topologySpreadConstraints = [{maxSkew: 0, topologyKey: "zone", whenUnsatisfiable: "Never"}]'
  The Pod "web" is invalid:
  * spec.topologySpreadConstraints[0].maxSkew: Invalid value: 0: must be greater than zero
  * spec.topologySpreadConstraints[0].whenUnsatisfiable: Unsupported value: "Never": supported values: "DoNotSchedule", "ScheduleAnyway"

# Two containers cannot share a port of the host.
$ sh try 'main.ports = [{containerPort: 80, hostPort: 80}] | .spec.containers += [main | .name = "second"]'
  The Pod "web" is invalid: spec.containers[1].ports[0].hostPort: Duplicate value: "TCP//80"

# What is valid but probably a mistake is accepted with a warning.
$ sh try 'main.env = [{name: "A", value: "1"}, {name: "A", value: "2"}] | main.resources.limits.memory = "100m" | .spec.nodeSelector["beta.kubernetes.io/os"] = "linux"'
  Warning: spec.nodeSelector[beta.kubernetes.io/os]: deprecated since v1.14; use "kubernetes.io/os" instead
  Warning: spec.containers[0].resources.limits[memory]: fractional byte value "100m" is invalid, must be an integer
  Warning: spec.containers[0].resources.requests[memory]: fractional byte value "100m" is invalid, must be an integer
  Warning: spec.containers[0].env[1]: hides previous definition of "A", which may be dropped when using apply
  pod/web created (server dry run)
$ sh try '.metadata.name = "web.example" | main.ports = [{name: "http", containerPort: 80}, {containerPort: 80}]'
  Warning: metadata.name: this is used in the Pod's hostname, which can result in surprising behavior; a DNS label is recommended: [must not contain dots]
  Warning: spec.containers[0].ports[1]: duplicate port definition with spec.containers[0].ports[0]
  pod/web.example created (server dry run)
