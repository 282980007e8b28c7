"""Seeded changes to valid objects, guided by the field table, and the patches that make them."""

from __future__ import annotations

import copy
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Steps = tuple[str | int, ...]

TABLE: Json = json.loads((Path(__file__).parents[2] / "core/model/schema/kubernetes-1.34.json").read_text())
TEXTS = ["", "a", "web", "Bad_Name!", "a.b", "-a", "a" * 64, "../x", "/x", "example.com/x", "192.0.2.7", "None", "*"]
KEYS = ["a", "app", "Bad Key!", "example.com/x", "a/b/c"]
RESOURCES = ["cpu", "memory", "storage", "pods", "example.com/gpu", "hugepages-2Mi", "coffee"]
SCALARS: dict[str, list[Any]] = {
    "string": TEXTS,
    "bytes": ["", "YQ==", "!"],
    "bool": [True, False],
    "int32": [-1, 0, 1, 2, 7, 101, 65536, 2**31 - 1],
    "int64": [-1, 0, 1, 2, 7, 101, 65536, 2**33],
    "double": [0, 1.5],
    "quantity": ["0", "-1", "1", "0.5", "1500m", "2Gi", "1e3", "0.0001", "4Mi"],
    "intOrString": [-1, 0, 1, 80, 70000, "", "0%", "50%", "150%", "http", "Bad_Name!"],
    "time": ["2025-01-01T00:00:00Z"],
    "microTime": ["2025-01-01T00:00:00.000000Z"],
    "duration": ["1s"],
    "json": [{}, {"a": 1}],
}
# The server's own fields, whose values differ between any two clusters.
LEFT_ALONE = {"apiVersion", "kind", "namespace", "uid", "resourceVersion", "managedFields", "selfLink", "generation"}
LEFT_ALONE |= {"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"}


def fields_of(type_name: str) -> Json:
    """A type's fields by JSON name; none for a scalar."""
    found: Json = {}
    message = TABLE["types"].get(type_name, {})
    for field in [] if "wrapper" in message else message.get("fields", []):
        found |= fields_of(field["type"]) if field.get("inline") else {field["name"]: field}
    return found


def root_field(manifest: Json) -> Json:
    return {"type": TABLE["kinds"][f"{manifest['apiVersion']}/{manifest['kind']}"]}


def element(field: Json) -> Json:
    return {key: value for key, value in field.items() if key != "shape"}


@dataclass
class Place:
    """A field or an item that an object has, or could have."""

    parent: Any
    steps: Steps
    field: Json
    present: bool


def places(value: Any, field: Json, steps: Steps = ()) -> Iterator[Place]:
    children: dict[Any, Json] = {}
    if isinstance(value, list):
        children = {index: element(field) for index in range(len(value))}
    elif isinstance(value, dict) and field.get("shape") == "map":
        keys = RESOURCES if field["type"].endswith("Quantity") else KEYS
        children = {key: element(field) for key in [*value, *keys]}
    elif isinstance(value, dict):
        is_server_owned = not steps or steps[-1] == "metadata"
        children = {k: v for k, v in fields_of(field["type"]).items() if not (is_server_owned and k in LEFT_ALONE)}
    for step, child in children.items():
        present = isinstance(value, list) or step in value
        yield Place(value, (*steps, step), child, present)
        if present:
            yield from places(value[step], child, (*steps, step))


def invent(rng: random.Random, field: Json, depth: int = 0) -> Any:
    """A value of the field's type, which may well be invalid."""
    if field.get("shape") == "list":
        return [invent(rng, element(field), depth) for _ in range(rng.choice([1, 1, 1, 2]))]
    if field.get("shape") == "map":
        keys = RESOURCES if field["type"].endswith("Quantity") else KEYS
        return {rng.choice(keys): invent(rng, element(field), depth)}
    if "enum" in field and rng.random() < 0.75:
        return rng.choice(field["enum"])
    scalar = TABLE["types"].get(field["type"], {}).get("wrapper", field["type"])
    if scalar == "string" and depth > 0 and rng.random() < 0.6:
        return "web"
    if scalar in SCALARS:
        return copy.deepcopy(rng.choice(SCALARS[scalar]))
    fields = {name: child for name, child in fields_of(field["type"]).items() if name not in LEFT_ALONE - {"kind"}}
    chance = 0 if depth > 3 else min(0.5, 1.5 / max(len(fields), 1))
    chosen = [name for name, child in fields.items() if rng.random() < (0.9 if child.get("required") else chance)]
    return {name: invent(rng, fields[name], depth + 1) for name in chosen}


def change(rng: random.Random, manifest: Json, in_status: bool = False) -> Json:
    """Makes one change in place, inside the status or outside it, and returns it as a JSON patch operation."""
    wants_present = rng.random() < 0.6
    everywhere = places(manifest, root_field(manifest))
    candidates = [place for place in everywhere if (place.steps[0] == "status") == in_status]
    place = rng.choice([place for place in candidates if place.present == wants_present] or candidates)
    step, roll = place.steps[-1], rng.random()
    path = "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in place.steps)
    if place.present and roll < 0.25 and place.steps != ("metadata",):
        del place.parent[step]
        return {"op": "remove", "path": path}
    if isinstance(step, int) and roll < 0.6:
        place.parent.insert(step, copy.deepcopy(place.parent[step]))
        return {"op": "copy", "from": path, "path": path}
    value = rng.choice([7, "text", [], {}, True]) if roll > 0.98 else invent(rng, place.field)
    if place.steps == ("metadata",):
        value = {**place.parent[step], "unknown": value}
    place.parent[step] = value
    return {"op": "replace" if place.present else "add", "path": path, "value": copy.deepcopy(value)}


def difference(rng: random.Random | None, old: Any, new: Any, field: Json) -> Any:
    """A merge patch from `old` to `new`; given `rng`, a strategic one that now and then has a directive."""
    key = field.get("patchMergeKey")
    if isinstance(old, dict) and isinstance(new, dict):
        if rng and rng.random() < 0.05 and "metadata" not in new and "uid" not in new:
            return {**new, "$patch": "replace"}
        fields = fields_of(field["type"]) if "type" in field and "shape" not in field else {}
        changed = {name: value for name, value in new.items() if old.get(name) != value}
        patch = {name: difference(rng, old.get(name), value, fields.get(name, {})) for name, value in changed.items()}
        return patch | {name: None for name in old if name not in new}
    if not (rng and key and isinstance(old, list) and isinstance(new, list)):
        return new
    if rng.random() < 0.1 or not all(isinstance(item, dict) and key in item for item in old + new):
        return [*new, {"$patch": "replace"}]
    before, kept = {str(item[key]): item for item in old}, {str(item[key]) for item in new}
    merged = [
        difference(rng, before.get(str(item[key])), item, element(field)) | {key: item[key]}
        for item in new
        if item not in old
    ]
    return merged + [{key: item[key], "$patch": "delete"} for name, item in before.items() if name not in kept]
