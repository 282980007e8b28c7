// The ownership graph of one workload: its card, and to its right what it owns, or what a Service selects.

import { h } from "./dom.js";
import { causeNote, counted, mark, number } from "./parts.js";
import { linkTo } from "./place.js";

export function root(node, selected) {
  const why = node.cause && causeNote(node.cause);
  return h("li", { key: node.uid, class: node.isTree && "tree" }, h("div.branch", {}, branch(node, selected, true)), why);
}

function branch(node, selected, isRoot) {
  const children = node.children.map((child) => h("li.branch", { key: child.uid }, branch(child, selected)));
  const rest = node.more > 0 && h("li.branch", {}, h("span.card.idle", {}, `${number(node.more)} more`));
  return [card(node, selected, isRoot), children.length > 0 && h("ul.owned", { class: node.selects && "selected" }, children, rest)];
}

function card(node, selected, isRoot) {
  const { object, uid, health, state, revision, count, children } = node;
  const isIdle = object.kind === "ReplicaSet" && health === "Healthy" && !children.length;
  const kind = count > 1 ? counted(count, object.kind) : object.kind;
  const aside = !isRoot && revision && `rev ${revision}`;
  return h(
    "a.card",
    {
      href: linkTo(object),
      class: `${health}${count > 1 ? " stack" : ""}${isIdle ? " idle" : ""}`,
      "aria-current": uid === selected && "true",
    },
    mark(health),
    h("span.name", {}, object.name),
    h("span.aside", {}, aside),
    h("span.state", {}, h("span.kind", {}, kind), state && ` · ${state}`),
  );
}
