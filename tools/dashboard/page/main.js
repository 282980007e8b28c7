// Follows the view that the address names, and draws it.

import { detailPanel } from "./detail.js";
import { h, render } from "./dom.js";
import { eventsPanel } from "./events.js";
import { groupsPanel } from "./groups.js";
import { header, restoreTheme } from "./header.js";
import { follow } from "./live.js";
import { nodesPanel } from "./nodes.js";
import { linkTo, place, query } from "./place.js";
import { rolloutPanel } from "./rollout.js";
import { hasToken, setToken, takeTokenFromLink } from "./session.js";
import { signIn } from "./sign-in.js";

/** Ages, and the chart of a rollout under way, move with the clock. */
const CLOCK_MS = 1000;

const state = { view: null, trouble: null, refusal: null };
let stopFollowing;
/** Where the focus returns to when the details close. */
let opener;

function open() {
  takeTokenFromLink();
  stopFollowing?.();
  if (hasToken()) {
    stopFollowing = follow(query(), {
      onView: ({ view = state.view, trouble }) => show({ view, trouble }),
      onLost: (trouble) => show({ trouble }),
      onRefused: (refusal) => show({ refusal, view: null }),
    });
  }
  const search = document.getElementById("search");
  if (search && search.value.trim() !== place().search && search !== document.activeElement) {
    search.value = place().search;
  }
  show({ refusal: null });
}

function show(changes) {
  Object.assign(state, changes);
  const [before, focused] = [document.getElementById("detail"), document.activeElement];
  render(document.getElementById("page"), hasToken() && !state.refusal ? dashboard(state) : signIn(state.refusal, enter));
  const after = document.getElementById("detail");
  if (after === before) return;
  if (!after) return opener?.focus();
  if (!before?.contains(focused)) opener = focused;
  after.focus();
}

function enter(token) {
  setToken(token);
  open();
}

function dashboard({ view, trouble }) {
  const panels = view && [groupsPanel(view), rolloutPanel(view), nodesPanel(view), eventsPanel(view)];
  return [
    header(view, trouble),
    trouble && h("p.trouble", { role: "alert" }, trouble, view && " This is the last that was seen."),
    h("main.columns", {}, h("div.panels", {}, panels), view?.detail && detailPanel(view.detail)),
  ];
}

function onKey(event) {
  const isTyping = event.target.matches("input, select");
  if (event.key === "Escape" && event.target.id !== "search" && place().name) location.hash = linkTo();
  if (event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    document.getElementById("search")?.focus();
  }
}

addEventListener("hashchange", open);
addEventListener("keydown", onKey);
setInterval(() => document.hidden || show({}), CLOCK_MS);
restoreTheme();
open();
