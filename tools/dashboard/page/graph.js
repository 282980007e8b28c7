// The ownership graph: each workload, and to its right what it owns.

import { h } from "./dom.js";
import { causeNote, counted, mark, more, number, panel } from "./parts.js";
import { linkTo, place } from "./place.js";

export function graphPanel({ graph, detail }) {
  const roots = graph.roots.map((root) => workload(root, detail?.uid));
  const body = roots.length ? h("ul.workloads", {}, roots) : empty();
  return panel("graph", "Workloads", "and what they own", body, more(graph.more, "workload"));
}

function workload(root, selected) {
  const why = root.cause && causeNote(root.cause);
  return h("li", { key: root.uid }, h("div.branch", {}, branch(root, selected, true)), why);
}

function branch(node, selected, isRoot) {
  const children = node.children.map((child) => h("li.branch", { key: child.uid }, branch(child, selected)));
  const rest = node.more > 0 && h("li.branch", {}, h("span.card.idle", {}, `${number(node.more)} more`));
  return [card(node, selected, isRoot), children.length > 0 && h("ul.owned", {}, children, rest)];
}

function card(node, selected, isRoot) {
  const { object, uid, health, state, revision, count, children } = node;
  const isIdle = object.kind === "ReplicaSet" && health === "Healthy" && !children.length;
  const kind = count > 1 ? counted(count, object.kind) : object.kind;
  const aside = isRoot ? object.namespace : revision && `rev ${revision}`;
  return h(
    "a.card",
    {
      href: linkTo(object),
      class: `${health}${count > 1 ? " stack" : ""}${isIdle ? " idle" : ""}`,
      title: `${object.name}\n${state}`,
      "aria-current": uid === selected && "true",
    },
    mark(health),
    h("span.name", {}, object.name),
    h("span.aside", {}, aside),
    h("span.state", {}, h("span.kind", {}, kind), state && ` · ${state}`),
  );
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
