// The token, which goes to the server only as a header. No cookie is set, so another site has nothing to ride on.

const KEY = "muster-token";

export function hasToken() {
  return Boolean(sessionStorage.getItem(KEY));
}

export function setToken(token) {
  sessionStorage.setItem(KEY, token);
}

/** Moves the token out of the address bar, where it would be copied along with the address. */
export function takeTokenFromLink() {
  const fields = new URLSearchParams(location.hash.slice(1));
  if (!fields.has("token")) return;
  setToken(fields.get("token"));
  fields.delete("token");
  history.replaceState(null, "", `#${fields}`);
}

export class Refused extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export async function call(path, options) {
  const token = sessionStorage.getItem(KEY);
  if (!/^[!-~]+$/.test(token)) throw new Refused(401, "A token is one word of printable ASCII.");
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(path, { ...options, headers });
  if (!response.ok) throw new Refused(response.status, (await response.json()).message);
  return response;
}
