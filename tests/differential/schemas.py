"""Seeded structural schemas, values that nearly fit them, and faults to put into definitions."""

from __future__ import annotations

import copy
import random
from collections.abc import Iterator
from typing import Any

from texts import SAMPLES

Json = dict[str, Any]

PRESERVE = "x-kubernetes-preserve-unknown-fields"
EMBEDDED = "x-kubernetes-embedded-resource"
INT_OR_STRING = "x-kubernetes-int-or-string"
LIST_TYPE = "x-kubernetes-list-type"
LIST_KEYS = "x-kubernetes-list-map-keys"
MAP_TYPE = "x-kubernetes-map-type"
FIELDS = "abcde"
SCALARS: dict[str, list[Any]] = {
    "string": ["a", "a", "ab", "ab", "A", "", "héé"],
    "integer": [2, 2, 2, 4, 4, 0, 1, -3, 65, 2.0, 2**53 + 1],
    "number": [2, 2, 4, 1.5, 0.3, -0.5, 2.0, 1e6, 2.0000000001],
    "boolean": [True, False],
}
STRAYS: list[Any] = [None, None, None, "a", 2, 2.5, True, [], ["a"], [None], {}, {"a": {"b": 1}}, {"a": None}, 1e30]
CONSTRAINTS: dict[str, list[Json]] = {
    "string": [{"minLength": 1}, {"maxLength": 1}, {"maxLength": 3}, {"pattern": "^a"}, {"enum": ["a", "ab", "A"]}],
    "integer": [{"minimum": 0.5}, {"maximum": 4}, {"multipleOf": 2}, {"enum": [1, 2, 4]}, {"format": "int32"}],
    "number": [{"minimum": 1.5}, {"maximum": 4, "exclusiveMaximum": True}, {"multipleOf": 0.1}, {"multipleOf": 2.5}],
    "boolean": [{"enum": [True]}, {"enum": [True, None]}],
    "array": [{"minItems": 1}, {"maxItems": 1}, {"maxItems": 2}],
    "object": [{"minProperties": 1}, {"maxProperties": 2}, {"required": ["a"]}],
}
CONSTRAINTS["integer"] += [{"minimum": 2, "exclusiveMinimum": True}, {"maximum": 1e19}]
CONSTRAINTS["number"] += [{"enum": [1, 2.5]}, {"format": "date"}]
METADATA: list[Any] = [{}, {"name": "a"}, {"name": "A B", "labels": {"a": "b"}}, {"creationTimestamp": None}]
ODD_METADATA: list[Any] = [None, 1, {"name": "a/b"}, {"labels": {"a b": "c"}}, {"labels": 1}, {"unknown": 1}]
ODD_METADATA += [{"namespace": "A"}, {"generation": -1}, {"finalizers": ["a b"]}, {"ownerReferences": [{"name": "a"}]}]
ODD_METADATA += [{"generateName": "."}, {"generateName": "a%"}, {"managedFields": [{"operation": "Get"}]}]
INTEGER_OR_STRING = [{"type": "integer"}, {"type": "string"}]


def constraint(rng: random.Random, schema: Json) -> Json:
    """Something that may stand in a junctor of the schema."""
    names = [name for name in schema.get("properties", {}) if name != "metadata"]
    if names and rng.random() < 0.6:
        name = rng.choice(names)
        inner = {"properties": {name: constraint(rng, schema["properties"][name])}}
        return rng.choice([{"required": [name]}, inner])
    if rng.random() < 0.1:
        return rng.choice([{"format": "ipv4"}, {"additionalProperties": False}, {}])
    return copy.deepcopy(rng.choice(CONSTRAINTS[schema.get("type") or rng.choice(["string", "integer"])]))


def constrain(rng: random.Random, schema: Json) -> None:
    """Makes a schema stricter, and leaves it structural."""
    junctor = rng.choice(["anyOf", "oneOf", "allOf", "not", *[""] * 8])
    if not junctor:
        added = constraint(rng, schema)
        if "required" in added:
            added["required"] = sorted({*added["required"], *schema.get("required", [])})
        schema |= {key: value for key, value in added.items() if key not in ("properties", "additionalProperties")}
    elif junctor == "not":
        schema["not"] = constraint(rng, schema)
    else:
        schema[junctor] = [constraint(rng, schema) for _ in range(2)]


def invent_object(rng: random.Random, depth: int) -> Json:
    properties = {name: invent_schema(rng, depth + 1) for name in FIELDS[: rng.randint(1, 4)]}
    shapes: list[Json] = [{"properties": properties}] * 5 + [{"additionalProperties": properties["a"]}] * 2
    shapes += [{"properties": properties, MAP_TYPE: "atomic"}, {"properties": properties, PRESERVE: True}]
    shapes += [{}, {PRESERVE: True}, {"additionalProperties": rng.random() < 0.7}]
    shapes += [{"properties": properties, "additionalProperties": True}]
    shapes += [{EMBEDDED: True, PRESERVE: True}, {EMBEDDED: True, "properties": properties}]
    return {"type": "object", **rng.choice(shapes)}


def invent_list(rng: random.Random, depth: int) -> Json:
    roll = rng.random()
    if roll < 0.25:
        atomic = {"type": "object", MAP_TYPE: "atomic", "properties": {"a": {"type": "string"}}}
        return {
            "type": "array",
            LIST_TYPE: "set",
            "items": rng.choice([{"type": "string"}, {"type": "number"}, atomic]),
        }
    if roll < 0.6:
        fields = {
            "a": {"type": "string"},
            "b": {"type": "integer", "default": 2, "maximum": 100},
            "c": invent_schema(rng, depth + 1),
        }
        item = {"type": "object", "required": ["a"], "properties": fields}
        return {"type": "array", LIST_TYPE: "map", LIST_KEYS: rng.choice([["a"], ["a", "b"]]), "items": item}
    return {"type": "array", "items": invent_schema(rng, depth + 1), **({PRESERVE: True} if roll > 0.95 else {})}


def invent_schema(rng: random.Random, depth: int = 0) -> Json:
    """A schema that Kubernetes takes."""
    kind = rng.choice([*SCALARS, "string", "other"] + ["object", "object", "array", "array"] * (depth < 3))
    others: list[Json] = [{INT_OR_STRING: True}, {INT_OR_STRING: True, "anyOf": copy.deepcopy(INTEGER_OR_STRING)}]
    others += [{PRESERVE: True}, {PRESERVE: True, "properties": {"a": {"type": "integer"}}}]
    others += [{"type": "string", "format": rng.choice(list(SAMPLES))} for _ in range(2)]
    if kind == "object":
        schema = invent_object(rng, depth)
    elif kind == "array":
        schema = invent_list(rng, depth)
    else:
        schema = rng.choice(others) if kind == "other" else {"type": kind}
    if kind in SCALARS and rng.random() < 0.2:
        schema["default"] = SCALARS[kind][0]
    elif rng.random() < 0.25:
        constrain(rng, schema)
    elif kind == "object" and EMBEDDED not in schema and rng.random() < 0.1:
        schema["default"] = {}
    if rng.random() < 0.15:
        schema["nullable"] = True
    return schema


def invent_root(rng: random.Random, width: int) -> Json:
    spec: Json = {name: invent_schema(rng, 1) for name in "abcdefghijkl"[:width]}
    status: Json = {name: invent_schema(rng, 2) for name in "ab"}
    properties: Json = {
        "spec": {"type": "object", "properties": spec | {"replicas": {PRESERVE: True}}},
        "status": {"type": "object", "properties": status | {"replicas": {"type": "integer"}}},
    }
    if rng.random() < 0.2:
        properties["status"]["default"] = {}
    if rng.random() < 0.3:
        properties["kind"] = {"type": "string"}
        properties["metadata"] = {"type": "object", "properties": {"name": {"type": "string", "maxLength": 9}}}
    return {"type": "object", "properties": properties, **({PRESERVE: True} if rng.random() < 0.15 else {})}


def invent_value(rng: random.Random, schema: Any, noise: float) -> Any:
    """A value of the schema's type, each part of which is something else with the chance `noise`."""
    if not isinstance(schema, dict) or rng.random() < noise or (schema.get("nullable") and rng.random() < 0.2):
        return copy.deepcopy(rng.choice(STRAYS))
    kind = schema.get("type") or rng.choice(["integer", "string", "object" if PRESERVE in schema else "string"])
    if kind == "array":
        return [invent_value(rng, schema.get("items"), noise) for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 3]))]
    if kind != "object":
        has_samples = kind == "string" and schema.get("format") in SAMPLES
        return rng.choice(SAMPLES[schema["format"]] if has_samples else SCALARS.get(kind, STRAYS))
    properties = schema.get("properties", {})
    chance = min(0.6, 2 / max(len(properties), 1))
    names = [name for name in properties if rng.random() < (0.97 if name in schema.get("required", []) else chance)]
    value = {name: invent_value(rng, properties[name], noise) for name in names}
    is_open = PRESERVE in schema or "additionalProperties" in schema or not properties
    for name in rng.sample("axy", 2):
        if name not in properties and rng.random() < (0.5 if is_open else noise):
            value[name] = invent_value(rng, schema.get("additionalProperties"), noise)
    if schema.get(EMBEDDED):
        value |= {"apiVersion": "v1", "kind": "Pod", "metadata": copy.deepcopy(rng.choice(METADATA))}
        if rng.random() < 0.2:
            value["metadata"] = copy.deepcopy(rng.choice(ODD_METADATA))
        elif rng.random() < 0.1:
            value[rng.choice(["apiVersion", "kind"])] = rng.choice([None, 1, "", "a/b/c"])
    return value


def schemas_in(schema: Any) -> Iterator[Json]:
    """The schema, and those of its fields, entries and items."""
    if isinstance(schema, dict):
        yield schema
        for inner in [*schema.get("properties", {}).values(), schema.get("items"), schema.get("additionalProperties")]:
            yield from schemas_in(inner)


def evolve(rng: random.Random, root: Json) -> Json:
    """A later form of a schema, which some stored objects no longer fit."""
    root = copy.deepcopy(root)
    spec = root["properties"]["spec"]
    for schema in [*schemas_in(spec), *schemas_in(root["properties"]["status"])]:
        if schema.get("type") == "array" and schema["items"] == {"type": "string"} and LIST_TYPE not in schema:
            schema[LIST_TYPE] = "set"
        elif "default" not in schema and rng.random() < (0.1 if schema is spec else 0.4):
            constrain(rng, schema)
    spec["properties"][rng.choice(FIELDS)] = invent_schema(rng, 1)
    return root


TEXT = {"type": "string"}
KEYWORDS: dict[str, list[Any]] = {
    "type": ["object", "array", "string", "integer", "null", "Text", ""],
    "format": ["date", "int32", "unheard-of"],
    "nullable": [True, False],
    "description": ["words"],
    "title": ["words"],
    "example": [1],
    "externalDocs": [{"url": "x"}],
    "id": ["x"],
    "$ref": ["#/x", ""],
    "$schema": ["x"],
    "definitions": [{"x": TEXT}],
    "dependencies": [{"a": ["b"]}],
    "patternProperties": [{"x": TEXT}],
    "additionalItems": [False, TEXT],
    "additionalProperties": [True, False, TEXT, {}, {"type": "integer", "default": "a"}],
    "items": [TEXT, {}, [TEXT], {"type": "object"}, {"type": "array", "items": TEXT, LIST_TYPE: "set"}],
    "uniqueItems": [True, False],
    "pattern": ["(", "^a"],
    "enum": [[1, "a", None]],
    "required": [["a"], ["unheard-of"]],
    "minProperties": [1],
    "maxLength": [-1, 0],
    "multipleOf": [0, -1],
    "default": STRAYS,
    "anyOf": [INTEGER_OR_STRING, INTEGER_OR_STRING[::-1], [{"type": "integer", "minimum": 1}, TEXT]],
    "allOf": [[{"anyOf": INTEGER_OR_STRING}, {}], [{}, {"anyOf": INTEGER_OR_STRING}], [{"items": {"minimum": 1}}]],
    "oneOf": [[{"properties": {"x": {}}}], [{"properties": {"spec": {"properties": {"x": {}}}}}]],
    "not": [{"properties": {"metadata": {}}}, {"properties": {"spec": {"items": {}}}}],
    PRESERVE: [True, False],
    EMBEDDED: [True],
    INT_OR_STRING: [True],
    LIST_TYPE: ["set", "map", "atomic", "bag", ""],
    LIST_KEYS: [["a"], ["a", "a"], ["c"], ["x"]],
    MAP_TYPE: ["atomic", "granular", "whole"],
}
META_SCHEMAS: list[Json] = [TEXT, {"type": "object"}, {"type": "object", "description": "words"}, {}]
META_SCHEMAS += [{"type": "string", "default": text} for text in ("v1", "a/b/c")]
META_SCHEMAS += [{"type": "object", "default": metadata} for metadata in METADATA + ODD_METADATA[2:5]]
META_SCHEMAS += [
    {"type": "object", "properties": {name: inner}}
    for name in ("name", "labels")
    for inner in (
        TEXT,
        {"type": "string", "default": "a/b"},
        {"type": "object", "additionalProperties": {"type": "string", "default": "a"}},
        {"type": "object", EMBEDDED: True, PRESERVE: True},
    )
]


def damage_schema(rng: random.Random, root: Json) -> None:
    """Makes one change that may well be refused."""
    schemas = list(schemas_in(root))
    schema = root if rng.random() < 0.15 else rng.choice(schemas)
    keyword = rng.choice(list(KEYWORDS))
    added = {keyword: copy.deepcopy(rng.choice(KEYWORDS[keyword]))}
    roll = rng.random()
    if roll < 0.1 and schema:
        del schema[rng.choice(list(schema))]
    elif roll < 0.25:
        schema["default"] = invent_value(rng, schema, 0.05)
    elif roll < 0.37:
        resource = rng.choice([root, *[inner for inner in schemas if EMBEDDED in inner] * 3])
        name = rng.choice(["apiVersion", "kind", "metadata", "metadata"])
        resource.setdefault("properties", {})[name] = copy.deepcopy(rng.choice(META_SCHEMAS))
    elif roll < 0.52:
        schema[rng.choice(["allOf", "anyOf", "oneOf"])] = [rng.choice([added, {"not": added}, {"items": added}])]
    else:
        schema |= added


def webhook(client: Json, reviews: list[str], strategy: str = "Webhook") -> Json:
    return {"strategy": strategy, "webhook": {"clientConfig": client, "conversionReviewVersions": reviews}}


SCALE = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
COLUMN = {"name": "A", "type": "string", "jsonPath": ".spec.a"}
SERVICE = {"namespace": "a", "name": "b"}
NAMES = ["", "a", "A", "1a", "a.b", "a" * 64, "Sample", "SampleList"]
URLS = ["https://localhost/a", "http://localhost", "https://", "https://u@localhost", "https://localhost?a#b", ""]
CLIENTS: list[Json] = [{"url": url} for url in URLS] + [{}, {"url": URLS[0], "service": SERVICE}]
CLIENTS += [{"service": SERVICE | part} for part in ({}, {"name": ""}, {"port": 0}, {"path": "a"}, {"path": "/a//B"})]
CLIENTS += [{"service": SERVICE, "caBundle": "YQ=="}]
SELECTED = [".spec.a", ".spec.b", ".status.replicas", ".spec", "spec.a", ".spec['a']", "", ".spec.", ".metadata.name"]
VERSION_PARTS: dict[str, list[Any]] = {
    "name": ["v1", "v3", "V1", ""],
    "served": [False],
    "storage": [True, False],
    "deprecated": [True],
    "deprecationWarning": ["old", "", "a\nb", "a" * 257, 'é "x"'],
    "schema": [None, {}],
    "subresources": [
        *[{}, {"status": {}}, {"scale": {}}, {"status": {}, "scale": SCALE}],
        *[{"scale": SCALE | {name: path}} for name in [*SCALE, "labelSelectorPath"] for path in ("a", ".spec.a", ".a")],
    ],
    "additionalPrinterColumns": [
        [COLUMN | {name: value}] for name in [*COLUMN, "format"] for value in ("", "date", ".a[", "text")
    ],
    "selectableFields": [[{"jsonPath": path}] * count for path in SELECTED for count in (1, 2)],
}
SPEC_PARTS: dict[str, list[Any]] = {
    "group": ["", "example", "Example.com", "other.example.com", "samples.k8s.io"],
    "scope": ["Cluster", "", "Global"],
    "preserveUnknownFields": [True, False],
    "versions": [[]],
    "conversion": [
        *[{}, {"strategy": "Webhook"}, {"strategy": "Other"}, {"strategy": "None", "webhook": {}}],
        *[webhook(client, ["v1"]) for client in CLIENTS],
        *[webhook({"service": SERVICE}, reviews) for reviews in ([], ["v2"], ["v1", "v1"], ["v1beta1", "V"])],
        webhook({"service": SERVICE}, ["v1"], "None"),
    ],
}


def damage_definition(rng: random.Random, definition: Json) -> None:
    """Makes one change outside the schemas that may well be refused."""
    spec = definition["spec"]
    roll = rng.random()
    if roll < 0.15:
        name = rng.choice(["plural", "singular", "kind", "listKind", "shortNames", "categories"])
        spec["names"][name] = [rng.choice(NAMES)] if name in ("shortNames", "categories") else rng.choice(NAMES)
    elif roll < 0.22:
        spec["group"] = rng.choice(["k8s.io", "samples.kubernetes.io", "samples.x-k8s.io"])
        approval = rng.choice(["", "unapproved, for now", "https://example.com/1", "yes", "/1", "https://"])
        definition["metadata"]["name"] = f"{spec['names']['plural']}.{spec['group']}"
        definition["metadata"]["annotations"] = {"api-approved.kubernetes.io": approval}
    elif roll < 0.25:
        definition["metadata"] |= rng.choice([{"generateName": "a-"}, {"finalizers": ["a"]}, {"labels": {"a b": ""}}])
    elif roll < 0.45 or not spec["versions"]:
        name = rng.choice([*SPEC_PARTS, "conversion", "conversion"])
        spec[name] = copy.deepcopy(rng.choice(SPEC_PARTS[name]))
    else:
        name = rng.choice(list(VERSION_PARTS))
        part = {name: copy.deepcopy(rng.choice(VERSION_PARTS[name]))}
        if name == "deprecationWarning":
            part["deprecated"] = rng.random() < 0.8
        for version in rng.choice([spec["versions"], spec["versions"][-1:]]):
            version |= part
