"""A definition as large as a real operator's: two versions, each with over a hundred fields, patterns and CEL rules."""

from __future__ import annotations

from kubeapi import Json

LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
SUBDOMAIN = rf"{LABEL}(\.{LABEL})*"
LIMITS = [
    f"{what}Per{unit}"
    for what in ("requests", "bytes", "errors", "retries", "logins")
    for unit in ("Second", "Minute", "Hour", "Day", "Client")
]
# Generated definitions are mostly descriptions, so every field gets one of a usual length.
DESCRIPTION = "Says what this field is for, which values it takes, and what happens when it is left out. " * 5


def field(kind: str, **keywords: object) -> Json:
    return {"type": kind, "description": DESCRIPTION, **keywords}


def text(pattern: str, longest: int = 253, **keywords: object) -> Json:
    return field("string", pattern=f"^{pattern}$", maxLength=longest, **keywords)


def choice(*values: str) -> Json:
    return field("string", enum=list(values), default=values[0])


def record(required: list[str], **properties: Json) -> Json:
    return field("object", properties=properties, **({"required": required} if required else {}))


def several(item: Json, most: int, key: str | None = None) -> Json:
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key]} if key else {}
    return field("array", items=item, maxItems=most, **keyed)


def ruled(schema: Json, *rules: str) -> Json:
    return {**schema, "x-kubernetes-validations": [{"rule": rule} for rule in rules]}


def pairs() -> Json:
    schema = field("object", additionalProperties=text("[-A-Za-z0-9_.]*", 63), maxProperties=8)
    return ruled(schema, f"self.all(key, key.matches(r'^({SUBDOMAIN}/)?{LABEL}$'))", "self.all(key, key.size() < 317)")


def reference() -> Json:
    kind = text("[A-Z][A-Za-z0-9]*", 63, default="Secret")
    return record(["name"], group=text(f"({SUBDOMAIN})?"), kind=kind, name=text(SUBDOMAIN), namespace=text(LABEL, 63))


def selector() -> Json:
    term = record(["key"], key=field("string"), operator=field("string"), values=several(field("string"), 16))
    return record(
        [], matchExpressions=several(term, 16), matchLabels=field("object", additionalProperties=field("string"))
    )


def conditions() -> Json:
    condition = record(
        ["type", "status"],
        type=text(f"({SUBDOMAIN}/)?[A-Za-z][-A-Za-z0-9_.]*", 316),
        status=field("string", enum=["True", "False", "Unknown"]),
        reason=text("[A-Za-z][A-Za-z0-9_]*", 1024),
        message=field("string", maxLength=32768),
        lastTransitionTime=field("string", format="date-time"),
        observedGeneration=field("integer", format="int64", minimum=0),
    )
    return several(condition, 8, "type")


def addresses() -> Json:
    address = record(["value"], type=choice("IP", "Host"), value=field("string", minLength=1, maxLength=253))
    return several(ruled(address, f"self.type != 'Host' || self.value.matches(r'^{SUBDOMAIN}$')"), 16)


def frontends() -> Json:
    tls = record([], mode=choice("Terminate", "Forward"), certificates=several(reference(), 64), options=pairs())
    clients = record([], scope=choice("Namespace", "Cluster", "Selector"), selector=selector())
    probe = record([], path=text("/[-A-Za-z0-9/._]*"), seconds=field("integer", minimum=1), failures=field("integer"))
    frontend = record(
        ["name", "port", "protocol"],
        name=text(SUBDOMAIN),
        host=text(rf"(\*\.)?{SUBDOMAIN}"),
        port=field("integer", format="int32", minimum=1, maximum=65535),
        protocol=text(f"[A-Za-z][-A-Za-z0-9]*|{SUBDOMAIN}/[A-Za-z0-9]+", 255),
        tls=ruled(tls, "self.mode != 'Terminate' || has(self.certificates) || has(self.options)"),
        clients={**clients, "default": {"scope": "Namespace"}},
        backends=several(reference(), 8),
        probe=probe,
        limits=record([], **{name: field("integer", minimum=0) for name in LIMITS}),
    )
    same_host = "(has(a.host) && has(b.host) ? a.host == b.host : !has(a.host) && !has(b.host))"
    return ruled(
        several(frontend, 64, "name"),
        "self.all(f, f.protocol in ['HTTP', 'TCP', 'UDP'] ? !has(f.tls) : true)",
        "self.all(f, f.protocol == 'HTTPS' && has(f.tls) ? f.tls.mode == 'Terminate' : true)",
        "self.all(f, f.protocol in ['TCP', 'UDP'] ? !has(f.host) : true)",
        "self.all(a, self.exists_one(b, a.name == b.name))",
        f"self.all(a, self.exists_one(b, a.port == b.port && a.protocol == b.protocol && {same_host}))",
    )


def schema() -> Json:
    unique = "self.all(a, a.type != '{0}' || self.exists_one(b, b.type == a.type && b.value == a.value))"
    spec = record(
        ["className", "frontends"],
        className=text(SUBDOMAIN),
        addresses=ruled(addresses(), unique.format("IP"), unique.format("Host")),
        frontends=frontends(),
        pods=record([], labels=pairs(), annotations=pairs(), settings=reference(), nodes=selector()),
    )
    frontend = record(["name"], name=text(SUBDOMAIN), backends=several(reference(), 8), conditions=conditions())
    status = record([], addresses=addresses(), conditions=conditions(), frontends=several(frontend, 64, "name"))
    waiting = {"type": "Ready", "status": "Unknown", "reason": "Pending", "message": "Waiting for the operator"}
    status["default"] = {"conditions": [{**waiting, "lastTransitionTime": "1970-01-01T00:00:00Z"}]}
    return record(
        ["spec"],
        apiVersion=field("string"),
        kind=field("string"),
        metadata={"type": "object"},
        spec=spec,
        status=status,
    )


def definition(group: str) -> Json:
    served = {"served": True, "schema": {"openAPIV3Schema": schema()}, "subresources": {"status": {}}}
    versions = [{"name": "v1", "storage": True, **served}, {"name": "v1beta1", "storage": False, **served}]
    names = {"kind": "Balancer", "plural": "balancers"}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": versions}
    return {"metadata": {"name": f"balancers.{group}"}, "spec": spec}


def balancer(group: str, name: str) -> Json:
    ports = [{"name": f"web-{port}", "port": port, "protocol": "HTTP"} for port in range(8000, 8004)]
    spec = {"className": "example", "frontends": ports}
    return {"apiVersion": f"{group}/v1", "kind": "Balancer", "metadata": {"name": name}, "spec": spec}
