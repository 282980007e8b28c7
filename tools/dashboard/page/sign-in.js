// What a visitor without a good token sees.

import { h } from "./dom.js";
import { brand } from "./header.js";

export function signIn(refusal, onToken) {
  function onsubmit(event) {
    event.preventDefault();
    onToken(event.currentTarget.elements.token.value.trim());
  }
  const field = h("input", { name: "token", type: "password", required: true, autocomplete: "off" });
  return h(
    "main.panel.sign-in",
    { key: "sign-in" },
    brand(),
    h("p", {}, "Open the link that ", h("code", {}, "muster up"), " printed, or paste the cluster's token:"),
    h("pre", {}, "kubectl config view --raw -o jsonpath='{..token}'"),
    h("form.action", { onsubmit }, h("label", {}, h("span", {}, "Token"), field), h("button", {}, "Open")),
    refusal && h("p.why.Failing", { role: "alert" }, refusal),
  );
}
