// The buttons, and the notice that tells what came of pressing one.

import { h, render } from "./dom.js";
import { mark } from "./parts.js";
import { call } from "./session.js";

const NOTICE_MS = 5000;
let noticeTimer;
let isBusy = false;

/** One at a time, so that a double click cannot undo twice. */
async function perform({ object, uid }, action) {
  if (isBusy) return false;
  isBusy = true;
  try {
    const response = await call("/api/actions", { method: "POST", body: JSON.stringify({ object, uid, ...action }) });
    notify("Healthy", (await response.json()).message);
    return true;
  } catch (error) {
    notify("Failing", error.code ? error.message : "Muster does not answer.");
    return false;
  } finally {
    isBusy = false;
  }
}

/** An error stays until it is dismissed. */
function notify(health, message) {
  const notice = document.getElementById("notice");
  const dismiss = () => render(notice);
  clearTimeout(noticeTimer);
  if (health === "Healthy") noticeTimer = setTimeout(dismiss, NOTICE_MS);
  const close = h("button.quiet", { onclick: dismiss }, "Dismiss");
  render(notice, h("div.notice", { class: health }, mark(health), h("p", {}, message), close));
}

function button(subject, text, action, attributes) {
  const onclick = (event) => event.detail > 1 || perform(subject, action);
  return h("button", { onclick, ...attributes }, text);
}

/** The field follows the cluster until it is typed in, and again once what was typed has been sent. */
function form(subject, { key, label, input, submit, action }) {
  async function onsubmit(event) {
    event.preventDefault();
    const sent = event.currentTarget;
    if (await perform(subject, action(sent.elements.value))) sent.reset();
  }
  const field = h("input", { name: "value", required: true, autocomplete: "off", ...input });
  return h("form.action", { key, onsubmit }, h("label", {}, h("span", {}, label), field), h("button", {}, submit));
}

export function nodeButton(node) {
  const text = node.down ? "Bring back" : "Take down";
  return button(node, text, { action: "setDown", down: !node.down }, { "aria-label": `${text} ${node.object.name}` });
}

function scaleForm(subject) {
  return form(subject, {
    label: "Replicas",
    input: { type: "number", min: 0, max: 2 ** 31 - 1, value: subject.replicas },
    submit: "Scale",
    action: (field) => ({ action: "scale", replicas: field.valueAsNumber }),
  });
}

function imageForm(subject, { name, image }) {
  return form(subject, {
    key: name,
    label: `Image of ${name}`,
    input: { value: image, spellcheck: "false" },
    submit: "Set image",
    action: (field) => ({ action: "setImage", container: name, image: field.value.trim() }),
  });
}

export function controls(subject) {
  return h(
    "div.controls",
    {},
    subject.replicas != null && scaleForm(subject),
    subject.containers.map((container) => imageForm(subject, container)),
    subject.canUndo && button(subject, "Undo rollout", { action: "undo" }),
    subject.canDelete && button(subject, "Delete Pod", { action: "deletePod" }, { class: "danger" }),
    subject.down != null && nodeButton(subject),
  );
}
