// The bar at the top: totals, filters, the theme, and whether the page is live.

import { h } from "./dom.js";
import { mark, number } from "./parts.js";
import { filter, place } from "./place.js";

const TYPING_PAUSE_MS = 200;
const THEME = "muster-theme";
let typing;

export function brand() {
  return h("h1", {}, h("img", { src: "/icon.svg", alt: "", width: 26, height: 26 }), "Muster");
}

export function header(view, trouble) {
  const live = trouble ? "Reconnecting" : view ? "Live" : "Loading";
  return h(
    "header.bar",
    {},
    brand(),
    h("span.live", { class: live, role: "status" }, live),
    h("ul.totals", {}, view && totals(view.totals)),
    namespaces(view?.namespaces ?? []),
    search(),
    h("button.quiet", { onclick: switchTheme, "aria-label": "Switch between light and dark" }, themeIcon()),
  );
}

function totals({ workloads, pods, nodes }) {
  const total = ({ healthy, failing, all }, text) => {
    const health = failing ? "Failing" : healthy < all ? "Progressing" : "Healthy";
    return all > 0 && h("li", {}, mark(health), h("b", {}, `${number(healthy)}/${number(all)}`), text);
  };
  return [total(workloads, "workloads"), total(pods, "Pods"), total(nodes, "nodes")];
}

function namespaces(names) {
  const chosen = place().in;
  const option = (name) => h("option", { key: name, value: name, selected: name === chosen }, name || "All namespaces");
  const onchange = ({ target }) => filter({ in: target.value });
  return h("select", { "aria-label": "Namespace", onchange }, [...new Set(["", ...names, chosen])].map(option));
}

function search() {
  function oninput({ target }) {
    clearTimeout(typing);
    typing = setTimeout(() => filter({ search: target.value.trim() }), TYPING_PAUSE_MS);
  }
  const labels = { placeholder: "Search names  ( / )", "aria-label": "Search names", "aria-keyshortcuts": "/" };
  return h("input", { id: "search", type: "search", value: place().search, oninput, ...labels });
}

function themeIcon() {
  const half = h("path", { d: "M8 2a6 6 0 0 1 0 12z" });
  return h("svg.theme", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("circle", { cx: 8, cy: 8, r: 6 }), half);
}

export function restoreTheme() {
  document.documentElement.className = localStorage.getItem(THEME) ?? "";
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.setItem(THEME, (localStorage.getItem(THEME) ?? system) === "dark" ? "light" : "dark");
  restoreTheme();
}
