// The newest Events: of the selected object and what it owns, or of everything.

import { h } from "./dom.js";
import { age, mark, number, objectLink, objectName, panel } from "./parts.js";

export function eventsPanel({ events, detail }) {
  const note = detail ? `of ${objectName(detail.object)}` : "newest first";
  const body = events.length ? h("ul.events", {}, events.map(row)) : h("p.empty", {}, "No events.");
  return panel("events", "Events", note, body);
}

function row({ uid, object, isWarning, reason, message, count, time }) {
  return h(
    "li",
    { key: uid },
    h("time", { datetime: time, title: time }, age(time)),
    h("span.reason", { class: isWarning && "warning" }, isWarning && mark("Failing"), reason),
    objectLink(object),
    h("span", {}, message, count > 1 && h("span.note", {}, ` ×${number(count)}`)),
  );
}
