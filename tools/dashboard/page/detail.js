// The selected object: why it is as it is, what can be done to it, and what it holds and refers to.

import { controls } from "./actions.js";
import { conditions, containers, logs, yaml } from "./contents.js";
import { h } from "./dom.js";
import { age, causeNote, mark, more, number, objectLink, objectLinks } from "./parts.js";
import { filter, linkTo } from "./place.js";

export function detailPanel(detail) {
  const { object, uid, health, state } = detail;
  return h(
    "aside.panel",
    { id: "detail", key: JSON.stringify(object), tabindex: -1, "aria-labelledby": "detail-title" },
    h(
      "header",
      {},
      h("div", {}, h("div.note", {}, object.kind, object.namespace && ` in ${object.namespace}`), title(object)),
      h("a.button.quiet", { href: linkTo(), "aria-keyshortcuts": "Escape" }, "Close"),
    ),
    uid ? h("p.standing", {}, mark(health), state || health) : h("p.standing", {}, "It does not exist now."),
    uid && tabs(detail),
    h("div", { key: tabOf(detail) }, body(detail)),
  );
}

/** It follows what the server sent, so that the tab and its contents change together. */
function tabOf(detail) {
  return detail.yaml ? "yaml" : detail.logs ? "logs" : "";
}

function tabs(detail) {
  const tab = (name, text) =>
    h("button.quiet", { onclick: () => filter({ tab: name }), "aria-pressed": String(name === tabOf(detail)) }, text);
  return h("nav.tabs", {}, tab("", "Overview"), tab("yaml", "YAML"), detail.hasLogs && tab("logs", "Logs"));
}

function body(detail) {
  if (detail.yaml) return yaml(detail.yaml);
  if (detail.logs) return logs(detail.logs);
  return [detail.why && explanation(detail.why), detail.uid && overview(detail)];
}

function overview(detail) {
  return [
    detail.controls && controls({ object: detail.object, uid: detail.uid, ...detail.controls }),
    facts(detail),
    pods(detail.pods),
    links("Selected by", detail.services),
    links("Uses", detail.uses),
    containers(detail.containers),
    conditions(detail.conditions),
    pairs("Labels", detail.labels),
    pairs("Annotations", detail.annotations),
  ];
}

function links(title, objects) {
  return objects.length > 0 && [h("h3", {}, title), objectLinks(objects)];
}

function title(object) {
  return h("h2", { id: "detail-title" }, object.name);
}

function explanation({ chain, cause, others }) {
  const steps = chain.map(({ object, state }) => h("li", {}, objectLink(object), h("span", {}, state)));
  const causes = [cause, ...others].filter(Boolean).map(causeNote);
  return causes.length > 0 && [h("h3", {}, cause ? "Why" : "Note"), steps.length > 1 && h("ol.chain", {}, steps), causes];
}

function facts({ created, owner, node }) {
  const fact = (name, value) => [h("dt", {}, name), h("dd", {}, value)];
  return h(
    "dl.facts",
    {},
    fact("Created", age(created)),
    owner && fact("Owner", objectLink(owner)),
    node && fact("Node", objectLink(node)),
  );
}

function pods({ count, shown }) {
  const row = ({ object, uid, health, state }) =>
    h("li", { key: uid }, mark(health), h("a", { href: linkTo(object) }, object.name), h("span", {}, state));
  const list = h("ul.pod-list", {}, shown.map(row));
  return count > 0 && [h("h3", {}, `Pods (${number(count)})`), list, more(count - shown.length, "Pod")];
}

function pairs(title, entries = []) {
  const rows = entries.map(([name, value]) => h("div", { key: name }, h("dt", {}, name), h("dd", {}, value)));
  return rows.length > 0 && [h("h3", {}, title), h("dl.pairs", { "aria-label": title }, rows)];
}
