"""What counts as a difference between two answers."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

# Chosen by each cluster for itself, or written by its controllers at their own pace.
OWN_FIELDS = {"uid", "resourceVersion", "creationTimestamp", "managedFields", "nodePort", "healthCheckNodePort"}
OWN_FIELDS |= {"lastTransitionTime", "lastPhaseTransitionTime", "deployment.kubernetes.io/revision"}
OWN_FIELDS |= {"autoscaling.alpha.kubernetes.io/conditions", "autoscaling.alpha.kubernetes.io/current-metrics"}
OWN_TEXT = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b(10\.(9[6-9]|1[01]\d)|127\.96)\.\d+\.\d+\b|\b3[0-2]\d{3}\b|\d{4}-\d\d-\d\dT[\d:.]+Z"
    r"|selfType\d+"
    r"|(?<=kube-api-access-)\w{5}"
)

# Each row of docs/differences.md that shows in a message: what to look for, and what both sides become.
LISTED = [
    (re.compile(r"((?:Invalid|Unsupported|Duplicate) value: )(?:null|[\[{].*[\]}])(?=: |$)"), r"\1<structure>"),
    (re.compile(r"\n.*", re.DOTALL), ""),
    (re.compile(r'(<secret contents redacted>"): .*'), r"\1"),
    (re.compile(r"^Muster stores.*"), ""),
    (re.compile(r"(patch: Invalid value): .*"), r"\1"),
    (re.compile(r"(cannot unmarshal .* of type) \S+$"), r"\1"),
    (re.compile(r"(failed to create typed \w+ object \(.*?\)): .*"), r"\1"),
    (re.compile(r"(to smd typed|: expected [\w ()]+, got)\b.*"), r"\1"),
    (re.compile(r"(due to an error in our request): .*"), r"\1"),
]


@dataclass
class Answer:
    code: int
    body: Json
    warnings: list[str]


def masked(value: Any) -> Any:
    """The value without what any two clusters differ in."""
    if isinstance(value, dict):
        kept = {key: masked(item) for key, item in value.items() if key not in OWN_FIELDS}
        emptied = [key for key in ("annotations",) if key in kept and not kept[key]]
        return {key: item for key, item in kept.items() if key not in emptied}
    if isinstance(value, list):
        return [masked(item) for item in value]
    return OWN_TEXT.sub("<own>", value) if isinstance(value, str) else value


def lines(texts: list[str], strict: bool) -> list[str]:
    for pattern, replacement in [] if strict else LISTED:
        texts = [pattern.sub(replacement, text) for text in texts]
    return [masked(text) for text in dict.fromkeys(texts) if text]


def causes(answer: Answer) -> list[str]:
    found = answer.body.get("details", {}).get("causes", [])
    return [f"{cause.get('reason')} {cause.get('field')}: {cause.get('message')}" for cause in found]


def unequal(ours: Any, theirs: Any, path: str = "") -> Iterator[str]:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in sorted(ours.keys() | theirs.keys()):
            yield from unequal(ours.get(key, "<absent>"), theirs.get(key, "<absent>"), f"{path}.{key}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from unequal(*pair, f"{path}[{index}]")
    elif ours != theirs:
        yield f"object {path}: {json.dumps(ours)} for {json.dumps(theirs)}"


def one_sided(noun: str, ours: list[str], theirs: list[str]) -> list[str]:
    extra = [f"extra {noun} {line}" for line in ours if line not in theirs]
    return extra + [f"missing {noun} {line}" for line in theirs if line not in ours]


def differences(ours: Answer, theirs: Answer, strict: bool) -> list[str]:
    """How Muster's answer differs. Unless `strict`, the listed differences are let pass."""
    found = one_sided("warning", lines(ours.warnings, strict), lines(theirs.warnings, strict))
    if max(ours.code, theirs.code) < 400:
        return found + list(unequal([ours.code, masked(ours.body)], [theirs.code, masked(theirs.body)]))
    our_causes, their_causes = lines(causes(ours), strict), lines(causes(theirs), strict)
    if set(our_causes) != set(their_causes) and {ours.code, theirs.code} <= {200, 201, 422}:
        return one_sided("cause", our_causes, their_causes)
    # Go reports the entries of a map in no fixed order.
    orders = [[re.sub(r"\[\D.*?\]", "[]", line.split(": ")[0]) for line in side] for side in (our_causes, their_causes)]
    summaries = [summary(answer, strict) for answer in (ours, theirs)]
    if summaries[0] != summaries[1]:
        return [f"answer {summaries[0]} for {summaries[1]}"]
    return found + ([f"order {orders[0]} for {orders[1]}"] if orders[0] != orders[1] else [])


def summary(answer: Answer, strict: bool) -> str:
    """The code, the reason and the message, less the causes that it repeats."""
    message = answer.body.get("message", "") if answer.code >= 400 else ""
    message = message.split(" is invalid: ")[0] if causes(answer) else message
    return f"{answer.code} {answer.body.get('reason') if answer.code >= 400 else ''} {lines([message], strict)}"


def kind_of(difference: str) -> str:
    """The difference without its particulars, so that like ones count together."""
    general = re.sub(r'"(?:[^"\\]|\\.)*"|-?\b\d+\b', "_", difference)
    return re.sub(r"(spec\.)?(jobTemplate\.spec\.)?template\.", "", general)[:160]
