// Pods on their nodes.

import { nodeButton } from "./actions.js";
import { h } from "./dom.js";
import { counted, mark, more, number, panel } from "./parts.js";
import { linkTo, place } from "./place.js";

const LEGEND = { Healthy: "ready", Progressing: "changing", Failing: "failing" };

export function nodesPanel({ nodes, detail }) {
  const legend = Object.entries(LEGEND).map(([health, text]) => h("span", {}, h("i.pod", { class: health }), text));
  const cards = nodes.cards.map((node) => card(node, detail?.uid));
  const waiting = nodes.unplaced.count > 0 && unplaced(nodes.unplaced);
  const none = h("p.empty", {}, place().search ? "No node or Pod matches." : "The cluster has no nodes.");
  const body = cards.length || waiting ? h("ul.nodes", {}, waiting, cards) : none;
  return panel("nodes", "Nodes", h("div.legend", {}, legend), body, more(nodes.more, "node"));
}

function card(node, selected) {
  const { object, uid, health, state, down, pods } = node;
  return h(
    "li.node",
    { key: uid, class: down && "down" },
    mark(health),
    h("a.name", { href: linkTo(object), "aria-current": uid === selected && "true" }, object.name),
    nodeButton(node),
    h("span.state", {}, `${state} · ${counted(pods.count, "Pod")}`),
    cells(pods),
  );
}

function unplaced(pods) {
  const state = h("span.state", {}, counted(pods.count, "Pod"));
  return h("li.node.down", {}, mark("Progressing"), h("span.name", {}, "On no node"), state, cells(pods));
}

/** The cells are no tab stops, as there are hundreds. A node's or a workload's details list the same Pods. */
function cells({ count, shown }) {
  const cell = ({ object, uid, health, state, isAside }) =>
    h("a.pod", {
      key: uid,
      class: `${health}${isAside ? " aside" : ""}`,
      href: linkTo(object),
      tabindex: -1,
      title: `${object.name}: ${state}`,
    });
  return h("div.pods", {}, shown.map(cell), count > shown.length && h("span", {}, `+${number(count - shown.length)}`));
}
