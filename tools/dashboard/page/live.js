// The stream of views, one JSON document a line. It is opened again whenever it breaks.

import { call } from "./session.js";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 4000;
/** The server sends at least an empty line every five seconds. */
const LONGEST_SILENCE_MS = 60_000;

/** Follows until the result is called, or until the token is refused. */
export function follow(query, { onView, onLost, onRefused }) {
  const ended = new AbortController();
  let wait = FIRST_RETRY_MS;
  async function connect() {
    if (ended.signal.aborted) return;
    try {
      await readLines(`/api/view?${query}`, ended.signal, (line) => {
        wait = FIRST_RETRY_MS;
        onView(JSON.parse(line));
      });
      onLost("Muster has stopped.");
    } catch (error) {
      if (ended.signal.aborted) return;
      if (error.code === 401) return onRefused(error.message);
      onLost(error.code ? error.message : "Muster does not answer.");
    }
    setTimeout(connect, wait);
    wait = Math.min(2 * wait, LONGEST_RETRY_MS);
  }
  connect();
  return () => ended.abort();
}

async function readLines(path, signal, onLine) {
  const silent = new AbortController();
  const response = await call(path, { signal: AbortSignal.any([signal, silent.signal]) });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const timer = setTimeout(() => silent.abort(), LONGEST_SILENCE_MS);
    const { done, value } = await reader.read().finally(() => clearTimeout(timer));
    signal.throwIfAborted();
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    // Each view is whole, so a page that fell behind needs only the newest.
    const newest = lines.findLast(Boolean);
    if (newest) onLine(newest);
  }
}
