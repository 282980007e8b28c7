// The workloads, by namespace and release. The server puts trouble first, and folds what is healthy.

import { h } from "./dom.js";
import { root } from "./graph.js";
import { counted, mark, more, number, objectLinks, panel } from "./parts.js";
import { filter, place } from "./place.js";

export function groupsPanel({ graph, matches, detail }) {
  const groups = graph.groups.map((each) => group(each, detail?.uid));
  const body = groups.length ? h("div.groups", {}, groups) : empty();
  const others = matches.length > 0 && h("div.matches", {}, h("h3", {}, "Other objects"), objectLinks(matches));
  return panel("graph", "Workloads", "by namespace and release", body, more(graph.more, "group"), others);
}

function group(shown, selected) {
  const { key, namespace, release, health, kinds, roots } = shown;
  const header = h(
    "header",
    {},
    mark(health),
    h("h3", {}, h("span", { class: release && "note" }, namespace || "Cluster-wide", release && " / "), release),
    h("span.note.kinds", {}, kinds.map(([kind, count]) => counted(count, kind)).join(", ")),
    foldButton(shown),
  );
  const list = roots.length > 0 && h("ul.workloads", {}, roots.map((each) => root(each, selected)));
  return h("div.group", { key }, header, list, more(shown.more, "object"));
}

function foldButton({ key, namespace, release, isOpen, folded }) {
  if (!isOpen && !folded) return null;
  function onclick() {
    const others = place().open.split(",").filter((other) => other && other !== key);
    filter({ open: (isOpen ? others : [...others, key]).join(",") });
  }
  const text = isOpen ? "Fold" : `Show ${number(folded)} healthy`;
  const label = `${text} of ${release || namespace}`;
  return h("button.quiet", { onclick, "aria-expanded": String(isOpen), "aria-label": label }, text);
}

function empty() {
  const { search, in: namespace } = place();
  if (search) return h("p.empty", {}, `No workload matches “${search}”.`);
  const flag = namespace && ` -n ${namespace}`;
  return h(
    "div.empty",
    {},
    h("h3", {}, "Nothing runs here yet"),
    h("p", {}, "Make a Deployment, and it appears at once with its ReplicaSets and Pods."),
    h("pre", {}, `kubectl create deployment web --image=nginx --replicas=6${flag}`),
    h("p", {}, "Then select it and set its image to ", h("code", {}, "nginx:not-real"), " to see a rollout get stuck."),
  );
}
