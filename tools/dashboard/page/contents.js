// What the selected object holds: its containers, its conditions, its YAML and its logs.

import { h } from "./dom.js";
import { counted, mark, objectLink } from "./parts.js";

export function containers(rows) {
  return rows.length > 0 && [h("h3", {}, "Containers"), h("ul.containers", {}, rows.map(container))];
}

function container({ name, role, image, health, state, restarts, ports, requests, limits }) {
  const amounts = (resources) => Object.entries(resources ?? {}).map((entry) => entry.join(" "));
  const line = (label, parts) => parts.length > 0 && h("div.note", {}, `${label}: ${parts.join(", ")}`);
  const standing = [role, state, restarts > 0 && counted(restarts, "restart")].filter(Boolean).join(" · ");
  return h(
    "li",
    { key: name },
    h("div.heading", {}, health && mark(health), h("b", {}, name), h("span.note", {}, standing)),
    h("code", {}, image),
    line("Ports", ports),
    line("Requests", amounts(requests)),
    line("Limits", amounts(limits)),
  );
}

export function conditions(rows) {
  const row = ({ type, status, reason, message }) => [
    h("dt", {}, type),
    h("dd", {}, h("b", {}, status), reason && ` · ${reason}`, message && h("div.note", {}, message)),
  ];
  return rows.length > 0 && [h("h3", {}, "Conditions"), h("dl.facts", { "aria-label": "Conditions" }, rows.map(row))];
}

export function yaml({ text, isCut }) {
  const rest = isCut && h("p.more", {}, "The rest is left out. kubectl shows it whole.");
  return [h("pre.text", { "aria-label": "YAML" }, text), rest];
}

export function logs({ pod, containers }) {
  const log = ({ name, lines, refusal }) => [
    h("h3", {}, name),
    lines ? h("pre.text", {}, lines.map((line) => line.join(" ")).join("\n")) : h("p.note", {}, refusal),
  ];
  return [h("p.note", {}, "Simulated logs of ", objectLink(pod)), containers.map(log)];
}
