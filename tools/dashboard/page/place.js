// What is being looked at. It lives in the address, so that reloading and the Back button work.

const FILTERS = ["in", "search", "open", "tab"];
const SELECTION = ["group", "kind", "namespace", "name"];

export function place() {
  const fields = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries([...FILTERS, ...SELECTION].map((name) => [name, fields.get(name) ?? ""]));
}

export function query(changes = {}) {
  return String(new URLSearchParams(Object.entries({ ...place(), ...changes }).filter(([, value]) => value)));
}

/** The address that shows an object's overview, or with none, that selects nothing. */
export function linkTo(object = {}) {
  return `#${query({ ...Object.fromEntries(SELECTION.map((name) => [name, object[name]])), tab: "" })}`;
}

export function filter(changes) {
  location.replace(`#${query(changes)}`);
}
