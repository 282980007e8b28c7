// Small pieces that several panels use.

import { h } from "./dom.js";
import { linkTo } from "./place.js";

const GLYPHS = { Healthy: "M4.8 8.3l2.2 2.2 4.2-4.8", Progressing: "M8 4.8V8l2.2 1.5", Failing: "M8 4.8v3.8m0 2.6v.1" };
const NUMBERS = new Intl.NumberFormat("en");

/** Each health has a shape and a name as well as a colour. */
export function mark(health) {
  const outline =
    health === "Failing"
      ? h("rect", { x: 2, y: 2, width: 12, height: 12, rx: 2.5, transform: "rotate(45 8 8)" })
      : h("circle", { cx: 8, cy: 8, r: 7 });
  const attributes = { class: health, viewBox: "0 0 16 16", role: "img", "aria-label": health };
  return h("svg.mark", attributes, outline, h("path", { d: GLYPHS[health] }));
}

export function panel(id, title, note, ...body) {
  const head = h("header", {}, h("h2", { id: `${id}-title` }, title), h("div.note", {}, note));
  return h("section.panel", { id, tabindex: -1, "aria-labelledby": `${id}-title` }, head, body);
}

export function objectName({ kind, name }) {
  return `${kind.toLowerCase()}/${name}`;
}

export function objectLink(object) {
  return h("a", { href: linkTo(object) }, objectName(object));
}

export function objectLinks(objects) {
  return h("ul.links", {}, objects.map((object) => h("li", { key: JSON.stringify(object) }, objectLink(object))));
}

export function causeNote({ kind, object, message, fix }) {
  const tone = ["InProgress", "Paused", "Suspended", "Cordoned", "Assumed"].includes(kind) ? "Progressing" : "Failing";
  const advice = fix && h("p.fix", {}, h("b", {}, "Fix: "), fix);
  return h("div.why", { class: tone }, h("p", {}, objectLink(object), ": ", message), advice);
}

export function number(count) {
  return NUMBERS.format(count);
}

export function counted(count, noun) {
  return `${number(count)} ${count === 1 ? noun : plural(noun)}`;
}

function plural(noun) {
  if (noun.endsWith("s")) return `${noun}es`;
  return /[^aeiou]y$/.test(noun) ? `${noun.slice(0, -1)}ies` : `${noun}s`;
}

export function more(count, noun) {
  return count > 0 && h("p.more", {}, `${counted(count, `more ${noun}`)}. Search to find one.`);
}

export function duration(ms) {
  if (ms < 1000) return `${Number(ms.toFixed(1))} ms`;
  if (ms < 120_000) return `${Number((ms / 1000).toFixed(1))} s`;
  if (ms < 7_200_000) return `${Math.round(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${Math.round(ms / 3_600_000)} h` : `${Math.round(ms / 86_400_000)} d`;
}

export function age(time) {
  const seconds = Math.floor((Date.now() - new Date(time)) / 1000);
  return seconds < 1 ? "now" : `${duration(seconds * 1000)} ago`;
}
