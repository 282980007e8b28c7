"""Lists of requests about custom resources: sending one to a cluster, keeping Kubernetes' answers, and comparing them."""

from __future__ import annotations

import copy
import hashlib
import json
import re
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from compare import Answer, Json, differences, kind_of
from kubeapi import Api

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
GROUP = "differential.example.com"
LABEL = "differential-definitions"
WEIGHTS = ["same", "listed", "wording", "result", "verdict"]


@dataclass
class Step:
    """A request, or with the method WAIT, a wait until the table at `path` has the column `body`."""

    part: str
    method: str
    path: str
    body: Any = None
    content_type: str = "application/json"
    # The stored object that it changes. Once the clusters differ over that, later answers about it say nothing new.
    changes: str = ""


def definition_of(kind: str, schemas: list[Json], column: str = "First", **parts: Any) -> Json:
    """Each schema is a version. The name of its one column shows when a cluster has taken it up."""
    columns = [{"name": column, "type": "string", "jsonPath": ".kind"}]
    versions = [
        {"name": f"v{index + 1}", "served": True, "storage": index == 0, "schema": {"openAPIV3Schema": schema}}
        | copy.deepcopy({"additionalPrinterColumns": columns, **parts})
        for index, schema in enumerate(schemas)
    ]
    names = {"plural": f"{kind.lower()}s", "kind": kind}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{GROUP}", "labels": {LABEL: "yes"}},
        "spec": {"group": GROUP, "scope": "Namespaced", "names": names, "versions": versions},
    }


def location(definition: Json) -> str:
    return f"{DEFINITIONS}/{definition['metadata']['name']}"


def collection(definition: Json, version: str = "v1") -> str:
    return f"/apis/{GROUP}/{version}/namespaces/default/{definition['spec']['names']['plural']}"


def install(part: str, definitions: list[Json], method: str = "POST") -> Iterator[Step]:
    for definition in definitions:
        path = DEFINITIONS if method == "POST" else location(definition)
        yield Step(part, method, path, definition, changes=collection(definition))
    for definition in definitions:
        column = definition["spec"]["versions"][0]["additionalPrinterColumns"][0]["name"]
        yield Step(part, "WAIT", collection(definition), column)


class Cluster:
    def __init__(self, kubeconfig: Path) -> None:
        settings = dict(re.findall(r'\b(server|token)"?:\s*"?([^"\s,]+)', kubeconfig.read_text()))
        self.api = Api(settings["server"], settings["token"])
        self.connection = self.api.connect()

    def send(self, method: str, path: str, body: Any = None, **headers: str) -> Answer:
        payload = None if body is None else json.dumps(body, separators=(",", ":"), sort_keys=True)
        self.connection.request(method, path, payload, self.api.headers | {"User-Agent": "differential"} | headers)
        try:
            response = self.connection.getresponse()
        except ConnectionError:
            # Kubernetes hangs up on the few requests that make its handler panic.
            self.connection = self.api.connect()
            return Answer(500, {"message": "the server closed the connection"}, [])
        # Python reads a header as Latin-1.
        headers_sent = [text.encode("latin-1").decode() for text in response.headers.get_all("Warning", [])]
        warnings = [json.loads(text[text.index('"') :]) for text in headers_sent]
        text = response.read()
        return Answer(response.status, json.loads(text) if text.startswith(b"{") else {}, warnings)

    def wait_until(self, path: str, column: str | None) -> None:
        """Waits for the table at `path` to have a column or, with none, to have no rows."""
        deadline = time.monotonic() + 120
        while True:
            table = self.send("GET", path, Accept="application/json;as=Table;v=v1;g=meta.k8s.io").body
            columns = [definition["name"] for definition in table.get("columnDefinitions", [])]
            if column in columns if column else not table.get("rows"):
                return
            if time.monotonic() > deadline:
                sys.exit(f"{path} did not come to have {column or 'no rows'}")
            time.sleep(0.1)

    def take(self, step: Step) -> Answer:
        if step.method == "WAIT":
            self.wait_until(step.path, step.body)
            return Answer(200, {}, [])
        body = step.body
        if step.method == "PUT":
            stored = self.send("GET", step.path.split("?")[0]).body.get("metadata", {})
            body = body | {"metadata": body["metadata"] | {"resourceVersion": stored.get("resourceVersion", "1")}}
        answer = self.send(step.method, step.path, body, **{"Content-Type": step.content_type})
        if answer.code >= 400 and step.changes and step.path.startswith(DEFINITIONS):
            sys.exit(f"a definition that should be sound was refused: {answer.body.get('message')}")
        return settled(answer, step)

    def take_all(self, steps: list[Step]) -> list[Answer]:
        ours = f"{DEFINITIONS}?labelSelector={LABEL}"
        self.wait_until(ours, None)
        try:
            return [self.take(step) for step in steps]
        finally:
            self.send("DELETE", ours)


def settled(answer: Answer, step: Step) -> Answer:
    """The answer without what depends on time, but with who owns which field of a custom object."""
    if answer.code >= 400:
        return answer
    body = dict(answer.body)
    if step.path.startswith(DEFINITIONS):
        body["status"] = body["status"].get("storedVersions")
    elif step.part == "objects":
        entries = body["metadata"].get("managedFields", [])
        identity = ("manager", "operation", "apiVersion", "subresource")
        body["owners"] = {" ".join(entry.get(key, "") for key in identity): entry["fieldsV1"] for entry in entries}
    elif step.part == "formats":
        # Times are masked when answers are compared, and these are what is being tested.
        body["times"] = list(body.get("firstTimestamp") or body.get("spec", {}).get("renewTime") or "")
    return Answer(answer.code, body, answer.warnings)


def reference_answers(kubeconfig: Path, steps: list[Step], cache: Path | None) -> list[Answer]:
    digest = hashlib.sha256(json.dumps([asdict(step) for step in steps]).encode()).hexdigest()
    file = cache and cache / f"{digest}.json"
    if file and file.exists():
        return [Answer(**answer) for answer in json.loads(file.read_text())]
    answers = Cluster(kubeconfig).take_all(steps)
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps([vars(answer) for answer in answers]))
    return answers


def unlike(ours: Answer, theirs: Answer, strict: bool) -> list[str]:
    """Go visits an object's fields in no fixed order, so the order of the causes does not count."""
    return [line for line in differences(ours, theirs, strict) if not line.startswith("order ")]


def report(steps: list[Step], our_answers: list[Answer], their_answers: list[Answer]) -> int:
    """Prints each kind of difference with its shortest example, and the totals. Returns how many are of substance."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    examples: dict[str, list[str]] = defaultdict(list)
    diverged: set[str] = set()
    for index, (step, ours, theirs) in enumerate(zip(steps, our_answers, their_answers, strict=True)):
        if step.method == "WAIT" or step.changes in diverged:
            continue
        found = unlike(ours, theirs, strict=False)
        refusals = sum(answer.code >= 400 for answer in (ours, theirs))
        if found or refusals == 1:
            weight = ["result", "verdict", "wording"][refusals]
        else:
            weight = "listed" if unlike(ours, theirs, strict=True) else "same"
        for part in step.part, "all":
            counts[part].update(["sent", weight, *["accepted"] * (theirs.code < 400)])
        if weight in ("result", "verdict") and step.changes:
            diverged.add(step.changes)
        for line in found:
            request = f"{step.method} {step.path} {json.dumps(step.body)}"
            examples[weight + kind_of(line)].append(f"{weight}: {line}\n    request {index}: {request}")
    for like in sorted(examples.values(), key=len, reverse=True):
        print(f"{len(like)}x {min(like, key=len)}")
    for part in sorted(counts, key="all".__eq__):
        print(f"{part}:", ", ".join(f"{counts[part][name]} {name}" for name in ["sent", "accepted", *WEIGHTS]))
    return counts["all"]["verdict"] + counts["all"]["result"]
