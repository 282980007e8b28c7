// A Deployment's ReplicaSets over the time of its latest change, as stacked steps.

import { h } from "./dom.js";
import { age, duration, number, objectLink, panel } from "./parts.js";
import { linkTo } from "./place.js";

const [WIDTH, HEIGHT] = [460, 190];
const [LEFT, RIGHT, TOP, BOTTOM] = [38, WIDTH - 6, 10, HEIGHT - 22];
/** The share of the width that shows the state before the change, and the same after it. */
const MARGIN = 0.07;
const COLOURS = 4;

export function rolloutPanel({ rollout }) {
  if (!rollout) return panel("rollout", "Rollout", null, h("p.empty", {}, "A Deployment's changes are drawn here."));
  const { object, began, isSettled, samples } = rollout;
  const last = samples.at(-1).ms;
  const span = Math.max(isSettled ? last : Date.now() - began, last, 1);
  const settled = samples.length > 1 ? `took ${duration(last)}, ${age(began + last)}` : "no change yet";
  const note = [objectLink(object), ` · ${isSettled ? settled : "under way"}`];
  return panel("rollout", "Rollout", note, chart(rollout, span), legend(rollout));
}

function colour(sets, place) {
  const age = sets.length - 1 - place;
  return `series-${age && 1 + ((age - 1) % (COLOURS - 1))}`;
}

function sum(counts) {
  return counts.reduce((total, count) => total + count, 0);
}

/** Round numbers from zero up to `most`. */
function ticks(most, wanted, least = 0) {
  const power = 10 ** Math.floor(Math.log10(most / wanted));
  const step = Math.max(least, [1, 2, 5, 10].map((times) => times * power).find((step) => most / step <= wanted));
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => index * step);
}

function chart(rollout, span) {
  const { object, samples, wanted } = rollout;
  const peak = Math.max(...samples.map(({ pods }) => sum(pods)));
  const fewest = Math.min(...samples.map(({ ready }) => sum(ready)));
  const most = Math.max(peak, wanted, 1) * 1.08;
  const x = (ms) => LEFT + (RIGHT - LEFT) * (MARGIN + ((1 - 2 * MARGIN) * ms) / span);
  const y = (count) => BOTTOM - ((BOTTOM - TOP) * count) / most;
  const level = (kind, count) => h("line", { class: kind, x1: LEFT, x2: RIGHT, y1: y(count), y2: y(count) });
  const label = `Pods of ${object.name} over time: at most ${peak}, and at least ${fewest} ready`;
  return h(
    "svg.chart",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    ticks(most, 5, 1).map((count) => [
      level("grid", count),
      h("text", { x: LEFT - 7, y: y(count) + 4, "text-anchor": "end" }, number(count)),
    ]),
    samples.length > 1 &&
      ticks(span, 6).map((ms) => h("text", { x: x(ms), y: HEIGHT - 5, "text-anchor": "middle" }, ms && duration(ms))),
    bands(rollout, x, y),
    level("wanted", wanted),
  );
}

/** From the bottom: each set's ready Pods, oldest first, and then the Pods that are not ready. */
function bands({ sets, samples }, x, y) {
  const layers = samples.map(({ pods, ready }) => [...ready, ...pods.map((all, set) => Math.max(all - ready[set], 0))]);
  const starts = [LEFT, ...samples.slice(1).map(({ ms }) => x(ms)), RIGHT];
  const edge = (level) =>
    layers.flatMap((counts, at) => [starts[at], starts[at + 1]].map((x) => `${x},${y(sum(counts.slice(0, level)))}`));
  return [...sets, ...sets].map((_, level) =>
    h("polygon", {
      class: `${colour(sets, level % sets.length)}${level < sets.length ? "" : " unready"}`,
      points: [...edge(level + 1), ...edge(level).reverse()].join(" "),
    }),
  );
}

function legend({ sets, samples }) {
  const { pods, ready } = samples.at(-1);
  const rows = sets.map(({ object, revision, images }, place) =>
    h(
      "li",
      { key: object?.name },
      h("i.swatch", { class: colour(sets, place) }),
      object ? h("a", { href: linkTo(object) }, `${place < sets.length - 1 ? "Old" : "New"}, rev ${revision}`) : "Deleted",
      h("code", {}, images.join(", ")),
      h("span", {}, `${number(ready[place])} of ${number(pods[place])} ready`),
    ),
  );
  const key = h(
    "div.legend",
    {},
    h("span", {}, h("i.swatch.series-0.unready"), "not ready"),
    h("span", {}, h("i.swatch.wanted"), "replicas wanted"),
  );
  return [h("ul.sets", {}, rows.reverse()), key];
}
