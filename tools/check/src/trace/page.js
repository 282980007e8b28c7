// The viewer of a trace. It turns each run's entries into rows, lines the runs up as a diff would, and draws the
// finding, the timelines, the rows and the selected row's details.
// A string only ever becomes a text node or an attribute's value, so nothing from a trace is read as markup.

const LINE_HEIGHT = 24;
/** Lining up takes time and memory by the product of the two runs' rows. Past this many in a phase, rows go unmatched. */
const MOST_ROWS_TO_MATCH = 2000;
/** A timeline draws a longer silence as this many milliseconds, or the wait before a failure would fill it. */
const LONGEST_SILENCE = 60;
const AUTHORS = { operator: "the operator", step: "a step", check: "the check", kubernetes: "Kubernetes" };
const READS = ["get", "list", "watch"];
/** The groups of rows that can be hidden, each with the name on its button. */
const GROUPS = {
  output: "Output",
  read: "Reads",
  noop: "No-op writes",
  kubernetes: "Kubernetes' changes",
  delivery: "Deliveries",
  routine: "Leases and Events",
};

const byId = (id) => document.getElementById(id);
const trace = JSON.parse(byId("data").textContent);
const finding = trace.finding;
const view = { groups: new Set(["output"]), words: [], lines: [], selected: null };

// Objects, which are named as in "Deployment default/blog"

const kindOf = (object) => object.split(" ")[0];
const changes = trace.runs.flatMap((run) => run.entries.filter((entry) => entry.type === "change"));
const withoutNamespace = (object) => object.replace(/ [^/]*\//, " ");
const namesakes = Map.groupBy(new Set(changes.map((change) => change.object)), withoutNamespace);
const findingObjects = [...new Set([finding.object, ...finding.differences.map((it) => it.object)])].filter(Boolean);
const kinds = [...new Set([...changes.map((it) => it.object), ...findingObjects].map(kindOf))];

/** A request names a resource, as in "deployments.apps/status". This finds its kind, if the trace has one. */
function objectOfRequest({ resource, object }) {
  const plural = resource.split(/[./]/)[0];
  const plurals = (kind) => [kind, `${kind}s`, `${kind}es`, kind.replace(/y$/, "ies")];
  const kind = kinds.find((it) => plurals(it.toLowerCase()).includes(plural));
  return kind && object ? `${kind} ${object}` : null;
}

/** A finding has `*` in place of the generated part of a name. */
function isNamed(object, pattern) {
  const literals = pattern.split("*").map((part) => part.replace(/[^\w ]/g, "\\$&"));
  return new RegExp(`^${literals.join(".*")}$`).test(object);
}

const isFindingObject = (object) => findingObjects.some((pattern) => isNamed(object, pattern));
const isWithin = (field, parent) => field === parent || field.startsWith(`${parent}.`) || field.startsWith(`${parent}[`);
const isDifference = (it, object, field) => it.field !== "" && isNamed(object, it.object) && isWithin(field, it.field);
const isFindingField = (object, field) => finding.differences.some((it) => isDifference(it, object, field));

/** Rebuilds an object from its changes up to and including a row. It is null if none of them is about the object. */
function objectAt(row, object) {
  let state = null;
  for (const { change } of row.run.rows.slice(0, row.index + 1)) {
    if (change?.object !== object) continue;
    if (!state || change.change === "created") state = { fields: new Map(), isWhole: change.change === "created" };
    state.isDeleted = change.change === "deleted";
    for (const { field, after } of change.fields) {
      // A list's order is reported only when nothing else in the list changes, so it would go stale here.
      if (after === null || field.endsWith(" (order)")) state.fields.delete(field);
      else state.fields.set(field, after);
    }
  }
  return state;
}

// Rows

function readRun({ title, leftOut, entries }, side) {
  const run = { title, leftOut, side };
  run.rows = joinEntries(entries).map((row, index) => describe({ ...row, run, index }));
  run.objects = new Set(run.rows.map((row) => row.object));
  placeOnTimeline(run.rows);
  return run;
}

/** A request and the change that it made become one row. A request's fault becomes a row of its own. */
function joinEntries(entries) {
  const ofType = (type) => entries.filter((entry) => entry.type === type);
  const changeOf = new Map(ofType("change").map((change) => [change.revision, change]));
  const requested = new Set(ofType("request").map((request) => changeOf.get(request.revision)));
  return entries.flatMap((entry) => {
    const { at, type } = entry;
    if (type === "change") return requested.has(entry) ? [] : [{ at, type, change: entry }];
    if (type !== "request") return [entry];
    const row = { at, type, request: entry, change: changeOf.get(entry.revision) };
    // The trace has an entry of its own for a crash.
    const needsFaultRow = entry.fault && finding.check !== "crash";
    return needsFaultRow ? [row, { at, type: "fault", text: entry.fault }] : [row];
  });
}

/** Adds what the list shows of a row, and what the filters need to know. */
function describe(row) {
  const { request, change } = row;
  row.object = change?.object ?? (request && objectOfRequest(request));
  row.who = request ? "operator" : (change?.author ?? row.type);
  row.verb = request?.verb ?? change?.change;
  if (row.type === "delivery") row.text = `${count(row.revisions.length, "change")} of ${row.resource}`;
  row.text ??= row.object ?? `${request.resource} ${request.object}`.trim();
  row.isFailed = Boolean(request) && (request.code === 0 || request.code >= 400);
  row.isRelevant = Boolean(row.object) && isFindingObject(row.object) && !READS.includes(row.verb);
  row.group = groupOf(row);
  const fields = change?.fields.flatMap(Object.values) ?? [];
  const words = [row.who, row.verb, row.text, request?.resource, request?.code, request?.message, ...fields];
  row.searched = words.join(" ").toLowerCase();
  return row;
}

/** The group that hides a row. Nothing hides a row that may explain the finding. */
function groupOf(row) {
  const { request, change } = row;
  if (row.type === "output" || row.type === "delivery") return row.type;
  if (request?.fault || (row.isFailed && ![404, 409].includes(request.code))) return null;
  if (change && isFindingChange(change)) return null;
  if (/^(Lease |Event |leases\.|events\b)/.test(request?.resource ?? change?.object ?? "")) return "routine";
  if (READS.includes(row.verb)) return "read";
  if (request && !request.revision && !row.isFailed) return "noop";
  return row.who === "kubernetes" ? "kubernetes" : null;
}

function isFindingChange({ change, object, fields }) {
  if (change !== "changed") return isFindingObject(object);
  return fields.some(({ field }) => isFindingField(object, field));
}

/** Gives each row a `place` from 0 to 100. The last row is followed by a silence, so that its phase has room. */
function placeOnTimeline(rows) {
  let elapsed = 0;
  rows.forEach((row, index) => {
    elapsed += Math.min(Math.max(row.at - (rows[index - 1] ?? row).at, 0), LONGEST_SILENCE);
    row.place = elapsed;
  });
  for (const row of rows) row.place *= 100 / (elapsed + LONGEST_SILENCE);
}

/** Phases and faults are always shown, since they say where the other rows are. */
function isShown(row) {
  if (row.type === "phase" || row.type === "fault") return true;
  if (row.group && !view.groups.has(row.group)) return false;
  return view.words.every((word) => row.searched.includes(word));
}

/** Where the page opens: at the fault, or else at the phase that the check is about, or else where things went wrong. */
function faultRow({ rows }) {
  const phase = { restart: "restart", cleanup: "deletion" }[finding.check];
  return (
    rows.find((row) => row.request?.fault || row.type === "fault") ??
    rows.find((row) => row.type === "phase" && row.text.startsWith(phase)) ??
    rows.find((row) => finding.check === "permissions" && row.request?.code === 403) ??
    rows.findLast((row) => row.isRelevant && isShown(row) && row.request?.code !== 0) ??
    rows.findLast(isShown)
  );
}

// Lining up the runs

/** The lines of the list. A line holds a row, or nothing, for each run. */
function lineUp() {
  const [left, right] = runs.map((run) => splitIntoPhases(run.rows.filter(isShown)));
  if (!right) return left.flat().map((row) => [row]);
  const phases = pair(left, right, (rows) => likeness(rows[0]));
  return phases.flatMap(([ours = [], theirs = []]) => pair(ours, theirs, likeness));
}

function splitIntoPhases(rows) {
  const phases = [];
  for (const row of rows) {
    if (row.type === "phase" || phases.length === 0) phases.push([]);
    phases.at(-1).push(row);
  }
  return phases;
}

/** Rows with the same likeness can share a line. A name that only one run has is taken to be generated. */
function likeness(row) {
  if (row.type === "output") return row.text.replace(/\S*\d\S*/g, "");
  if (row.type === "delivery") return row.resource;
  const isGenerated = row.object && !runs.every((run) => run.objects.has(row.object));
  const isRefused = row.isFailed && !row.change;
  return [row.who, row.verb, row.request?.resource, isGenerated ? kindOf(row.object) : row.text, isRefused].join();
}

/** Pairs the longest common subsequence: "abc" and "acd" give [a, a], [b, nothing], [c, c] and [nothing, d]. */
function pair(left, right, keyOf) {
  const [leftKeys, rightKeys] = [left, right].map((items) => items.slice(0, MOST_ROWS_TO_MATCH).map(keyOf));
  // Output is read a little after it is written, so its order counts for less than that of requests.
  const weights = left.map((item) => (item.type === "output" ? 1 : 10));
  const common = commonWeights(leftKeys, rightKeys, weights);
  const pairs = [];
  let l = 0;
  let r = 0;
  while (l < leftKeys.length && r < rightKeys.length) {
    if (leftKeys[l] === rightKeys[r]) pairs.push([left[l++], right[r++]]);
    else if (common[l + 1][r] >= common[l][r + 1]) pairs.push([left[l++], undefined]);
    else pairs.push([undefined, right[r++]]);
  }
  while (l < left.length || r < right.length) {
    pairs.push(l < left.length ? [left[l++], undefined] : [undefined, right[r++]]);
  }
  return pairs;
}

/** The result's `[l][r]` is the weight of the best common subsequence of `left` from `l` and `right` from `r`. */
function commonWeights(left, right, weights) {
  const common = Array.from({ length: left.length + 1 }, () => new Uint16Array(right.length + 1));
  for (let l = left.length - 1; l >= 0; l--) {
    for (let r = right.length - 1; r >= 0; r--) {
      if (left[l] === right[r]) common[l][r] = common[l + 1][r + 1] + weights[l];
      else common[l][r] = Math.max(common[l + 1][r], common[l][r + 1]);
    }
  }
  return common;
}

// Elements and words

/** `selector` is a tag with its classes, as in "li.pod". Children that are empty, null or false are left out. */
function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value) element.setAttribute(name, value);
  }
  element.classList.add(...classes);
  fill(element, children);
  return element;
}

const fill = (element, ...children) => element.replaceChildren(...children.flat(Infinity).filter(Boolean));
const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");
const section = (label, ...children) => h("section", {}, h("h3.label", {}, label), children);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const seconds = (milliseconds) => (milliseconds / 1000).toFixed(3);
const duration = (milliseconds) => (milliseconds < 1000 ? `${Math.round(milliseconds)} ms` : `${(milliseconds / 1000).toFixed(1)} s`);
const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
/** A finding's sentences put names and commands between backticks. */
const sentence = (text) => capitalized(text).split(/`([^`]*)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

// The finding

function drawFinding() {
  const { check, object, message, done, differences, remark, cause, fix, replay, alsoIn } = finding;
  document.title = `${check}: ${object} · muster check`;
  const theme = h("button", { onclick: switchTheme, "aria-label": "Switch between light and dark" }, "◐");
  const what = [
    section("Done", h("p", {}, sentence(done)), alsoIn.length > 0 && otherRuns(alsoIn)),
    differences.length > 0 && section("Differs", differenceTable(differences)),
    remark && section("Note", h("p", {}, sentence(remark))),
  ];
  const why = [section("Usual cause", h("p", {}, sentence(cause))), section("Usual fix", h("p", {}, sentence(fix)))];
  const command = h("code", { title: replay }, replay);
  const copy = h("button", { onclick: () => copyText(command, copy), "aria-live": "polite" }, "Copy");
  fill(
    byId("finding"),
    h("div.headline", {}, h("span.badge", {}, check), h("h1", {}, sentence(message)), theme),
    h("div.account", {}, h("div", {}, what), h("div", {}, why)),
    h("div.replay", {}, h("h3.label", {}, "Replay"), command, copy),
  );
}

function otherRuns(alsoIn) {
  const items = alsoIn.map((done) => h("li", {}, sentence(done)));
  return h("details", {}, h("summary", {}, `Also in ${count(alsoIn.length, "other run")}`), h("ul", {}, items));
}

function differenceTable(differences) {
  const names = ["Object", ...finding.sides];
  const rows = differences.map((it, index) => {
    const startsObject = it.field && it.object !== differences[index - 1]?.object;
    return [startsObject && h("tr", {}, h("td", { colspan: 3 }, it.object)), differenceRow(it)];
  });
  return h("table.differences", {}, h("tr", {}, names.map((name) => h("th", {}, name))), rows);
}

function differenceRow(difference) {
  const { object, field, expected, actual } = difference;
  const name = field ? h("code", {}, field) : object;
  const row = lastChangeOf(difference);
  const link = row && h("button.link", { title: "Go to its last change", onclick: () => reveal(row) }, name);
  const value = (selector, text) => h(selector, {}, h("code", {}, text ?? "absent"));
  const subject = h("td", { class: field && "field" }, link ?? name);
  return h("tr", {}, subject, value("td.expected", expected), value("td.actual", actual));
}

/** What this run never changed is looked for in the clean run. */
function lastChangeOf(difference) {
  const isAboutIt = ({ change }) => {
    if (!change || !isNamed(change.object, difference.object)) return false;
    if (difference.field === "") return change.change !== "changed";
    return change.fields.some(({ field }) => isWithin(field, difference.field));
  };
  return runs.map((run) => run.rows.findLast(isAboutIt)).find(Boolean);
}

async function copyText(element, button) {
  try {
    await navigator.clipboard.writeText(element.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(element);
    button.textContent = "Selected: press Ctrl+C";
  }
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.className ? root.className === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.className = isDark ? "light" : "dark";
}

// The timelines

function timeline(run) {
  const phases = run.rows.filter((row) => row.type === "phase");
  const spans = phases.map((phase, index) => phaseSpan(phase, phases[index + 1]));
  const marks = h("div.ticks", {}, ticks(run), h("div.cursor"));
  const strip = h("div.strip", { onclick: (event) => selectNear(run, event) }, spans, marks);
  const notes = [run.leftOut > 0 && `${run.leftOut.toLocaleString("en")} entries left out`, duration(run.rows.at(-1)?.at ?? 0)];
  const header = h(
    "header",
    { class: run.side === 0 ? "actual" : "expected" },
    h("h2", {}, run.title),
    h("span.note", {}, notes.filter(Boolean).join(" · ")),
  );
  return h("div.timeline", {}, header, strip);
}

function phaseSpan(phase, next) {
  const took = (next ?? phase.run.rows.at(-1)).at - phase.at;
  const style = `left: ${phase.place}%; width: ${(next?.place ?? 100) - phase.place}%`;
  return h("div.span", { style, title: `${phase.text}, ${duration(took)}` }, phase.text);
}

/** A tick for each change and fault. Ticks that look alike and would cover each other are drawn once. */
function ticks(run) {
  const distinct = new Map();
  for (const row of run.rows) {
    if (row.type !== "fault" && (!row.change || row.group)) continue;
    const tick = { class: classes({ [row.who]: true, relevant: row.isRelevant }), style: `left: ${row.place.toFixed(1)}%` };
    distinct.set(tick.class + tick.style, tick);
  }
  return [...distinct.values()].map((tick) => h("div.tick", tick));
}

function selectNear(run, { clientX, currentTarget }) {
  const { left, width } = currentTarget.getBoundingClientRect();
  const distance = (row) => Math.abs(row.place - (100 * (clientX - left)) / width);
  const [nearest] = run.rows.filter(isShown).sort((a, b) => distance(a) - distance(b));
  reveal(nearest);
}

function drawCursors() {
  document.querySelectorAll(".cursor").forEach((cursor, side) => {
    cursor.hidden = view.selected?.run.side !== side;
    cursor.style.left = `${view.selected?.place}%`;
  });
}

// The list and its filters

function groupButton([group, name]) {
  const total = runs.flatMap((run) => run.rows).filter((row) => row.group === group).length;
  const onclick = () => {
    if (!view.groups.delete(group)) view.groups.add(group);
    button.setAttribute("aria-pressed", view.groups.has(group));
    applyFilters();
  };
  const attributes = { onclick, "aria-pressed": String(view.groups.has(group)) };
  const button = h("button", attributes, h("span", {}, name), h("span.note", {}, ` ${total}`));
  return button;
}

function applyFilters() {
  view.words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  view.lines = lineUp();
  const total = runs.reduce((sum, run) => sum + run.rows.length, 0);
  const shown = view.lines.flat().filter(Boolean).length;
  byId("count").textContent = `${shown.toLocaleString("en")} of ${count(total, "row")}`;
  byId("lines").style.height = `${view.lines.length * LINE_HEIGHT}px`;
  byId("list").setAttribute("aria-rowcount", view.lines.length);
  scrollToSelected();
  drawLines();
}

/** Only the lines in sight are in the document, so a long trace is as quick as a short one. */
function drawLines() {
  const { scrollTop, clientHeight } = byId("list");
  const first = Math.max(Math.floor((scrollTop - clientHeight) / LINE_HEIGHT), 0);
  const end = Math.ceil((scrollTop + 2 * clientHeight) / LINE_HEIGHT);
  fill(byId("lines"), view.lines.slice(first, end).map((rows, offset) => line(rows, first + offset)));
}

function line(rows, index) {
  const cells = rows.map((row) => (row ? cell(row) : h("div.gap", { role: "gridcell" })));
  return h("div.line", { role: "row", "aria-rowindex": index + 1, style: `top: ${index * LINE_HEIGHT}px` }, cells);
}

const idOf = (row) => `row-${row.run.side}-${row.index}`;

function cell(row) {
  const attributes = {
    id: idOf(row),
    role: "gridcell",
    class: classes({ [row.who]: true, relevant: row.isRelevant, minor: row.group }),
    "aria-selected": String(row === view.selected),
    onclick: () => select(row),
  };
  return h(
    "div.row",
    attributes,
    h("time", {}, seconds(row.at)),
    row.type !== "phase" && h("span.who", {}, row.who),
    h("span.what", { title: row.text }, row.verb && h("b", {}, `${row.verb} `), shortText(row)),
    h("span.gist", {}, gist(row)),
    row.isFailed && h("span.code", {}, row.request.code ? String(row.request.code) : "no reply"),
  );
}

/** A row is narrow, so it leaves a log line's leading time to the details, and a namespace too unless that tells objects apart. */
function shortText({ type, object, text }) {
  if (type === "output") return text.replace(/^\[?\d{4}.\d\d.\d\d[T ]\d\d:\d\d\S*\s+/, "");
  if (!object) return text;
  return namesakes.get(withoutNamespace(object))?.length > 1 ? object : withoutNamespace(object);
}

/** What a row did, in a few words. The fields that the finding names come first. */
function gist({ request, change, group }) {
  if (!change) return group === "noop" ? "no change" : request?.message;
  if (change.change !== "changed") return request && !change.change.startsWith(request.verb) && change.change;
  const rank = ({ field }) => (isFindingField(change.object, field) ? 0 : field.startsWith("metadata.") ? 2 : 1);
  const fields = change.fields.toSorted((a, b) => rank(a) - rank(b)).slice(0, 4);
  return fields.map(({ field, after }) => `${shortField(field)}: ${after ?? "removed"}`).join(", ");
}

/** A long path keeps its end: "spec.template.spec.containers[web].image" gives "…containers[web].image". */
function shortField(field) {
  const parts = field.match(/(?:\[[^\]]*\]|[^.])+/g) ?? [];
  return parts.length > 2 ? `…${parts.slice(-2).join(".")}` : field.replace(/^metadata\./, "");
}

// The selected row

function drawDetail(row) {
  const { request, change } = row;
  const title = row.verb ? `${row.verb} ${row.text}` : capitalized(row.type);
  fill(
    byId("detail"),
    h("h2", {}, title),
    h("dl", {}, Object.entries(facts(row)).map(([name, text]) => text && [h("dt", {}, name), h("dd", {}, text)])),
    !row.verb && h("pre", {}, row.text),
    request?.fault && h("p.why", {}, h("b", {}, "Fault: "), request.fault),
    request?.message && h("p.why", {}, request.message),
    row.revisions && section("Changes sent", h("ul", {}, deliveredRows(row).map(rowLink))),
    change?.change === "changed" && section("Changed", h("ul.fields", {}, change.fields.map((it) => fieldChange(row, it)))),
    row.object ? section("The object at this moment", objectFields(row, row.object)) : findingObjectsAt(row),
  );
  byId("detail").scrollTop = 0;
}

function facts({ run, at, who, request, change }) {
  const delivery = change && run.rows.find((row) => row.revisions?.includes(change.revision));
  return {
    When: `${seconds(at)} s into ${run.side === 0 ? "this run" : "the clean run"}`,
    Request: request && `${request.verb} ${request.resource}`,
    Reply: request && (request.code ? `${request.code}, after ${duration(request.took)}` : "none"),
    Change: change && `${change.change} by ${AUTHORS[who]}`,
    Revision: change && String(change.revision),
    Watch: delivery && `sent ${duration(Math.max(delivery.at - change.at, 0))} later`,
  };
}

const deliveredRows = ({ run, revisions }) => run.rows.filter((row) => revisions.includes(row.change?.revision));

function rowLink(row) {
  const link = h("button.link", { onclick: () => reveal(row) }, `${row.object} ${row.change.change}`);
  return h("li", {}, link, h("span.note", {}, ` at ${seconds(row.at)} s`));
}

function fieldChange({ object }, { field, before, after }) {
  const values = [before !== null && h("del", {}, before), before !== null && after !== null && " → ", after !== null && h("ins", {}, after)];
  return fieldItem(object, field, values);
}

function fieldItem(object, field, value) {
  return h("li", { class: isFindingField(object, field) && "relevant" }, h("span.note", {}, `${field}: `), value);
}

function objectFields(row, object) {
  const state = objectAt(row, object);
  if (!state) return h("p.note", {}, "The trace has no change of it so far.");
  if (state.isDeleted) return h("p.note", {}, "It has been deleted.");
  const rank = (field) => (isFindingField(object, field) ? 0 : 1);
  const fields = [...state.fields].sort(([a], [b]) => rank(a) - rank(b) || a.localeCompare(b, "en", { numeric: true }));
  const items = fields.map(([field, value]) => fieldItem(object, field, h("span.value", {}, value)));
  return [
    !state.isWhole && h("p.note", {}, "Its creation is not in the trace, so only the fields that changed are known."),
    row.run.leftOut > 0 && h("p.note", {}, "The middle of this long run is left out, so a field may be out of date."),
    h("ul.fields", {}, items),
  ];
}

/** A row that is about no object, such as a fault, shows how the finding's objects stood. */
function findingObjectsAt(row) {
  const changed = new Set(row.run.rows.slice(0, row.index).filter((it) => it.change && it.isRelevant).map((it) => it.object));
  const fold = (object) => h("details", { open: true }, h("summary", {}, object), objectFields(row, object));
  // An operator in a loop may have made thousands.
  const folds = [...changed].slice(-20).map(fold);
  return section("The finding's objects at this moment", folds.length > 0 ? folds : h("p.note", {}, "None has changed yet."));
}

// Moving about

function select(row) {
  if (!row) return;
  view.selected = row;
  byId("list").setAttribute("aria-activedescendant", idOf(row));
  const top = selectedLine() * LINE_HEIGHT;
  const { scrollTop, clientHeight } = byId("list");
  byId("list").scrollTop = Math.min(Math.max(scrollTop, top + LINE_HEIGHT - clientHeight), top);
  drawLines();
  drawCursors();
  drawDetail(row);
}

/** Selects a row that may be far away or filtered out, and shows what surrounds it. */
function reveal(row) {
  if (!row) return;
  view.selected = row;
  if (!isShown(row)) {
    byId("search").value = "";
    applyFilters();
  }
  scrollToSelected();
  select(row);
  byId("list").focus({ preventScroll: true });
}

/** The line of the selected row or, if a filter hides it, of the row before it. */
function selectedLine() {
  if (!view.selected) return 0;
  const { run, index } = view.selected;
  return Math.max(view.lines.findLastIndex((rows) => rows[run.side]?.index <= index), 0);
}

function scrollToSelected() {
  const linesAbove = Math.floor(byId("list").clientHeight / LINE_HEIGHT / 3);
  byId("list").scrollTop = (selectedLine() - linesAbove) * LINE_HEIGHT;
}

/** Moves by a number of rows in the selected run, or as far as there are rows. */
function move(steps, isWanted = () => true) {
  const { run, index } = view.selected;
  const rows = run.rows.filter((row) => isShown(row) && isWanted(row));
  if (steps > 0) select(rows.filter((row) => row.index > index).slice(0, steps).at(-1));
  else select(rows.filter((row) => row.index < index).slice(steps).at(0));
}

function moveToRun(side) {
  const rows = view.lines.map((line) => line[side]);
  const here = selectedLine();
  select(rows.slice(0, here + 1).findLast(Boolean) ?? rows.find(Boolean));
}

const linesInSight = () => Math.floor(byId("list").clientHeight / LINE_HEIGHT);
const KEYS = {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  ArrowLeft: () => moveToRun(0),
  ArrowRight: () => moveToRun(1),
  PageDown: () => move(linesInSight()),
  PageUp: () => move(-linesInSight()),
  End: () => move(Infinity),
  Home: () => move(-Infinity),
  n: () => move(1, (row) => row.isRelevant),
  p: () => move(-1, (row) => row.isRelevant),
  f: () => reveal(faultRow(runs[0])),
  "/": () => byId("search").select(),
};

function pressKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || !view.selected) return;
  if (target === byId("search")) {
    if (key === "Escape") target.value = "";
    if (key === "Escape") applyFilters();
    if (["Escape", "Enter", "ArrowDown"].includes(key)) byId("list").focus();
    return;
  }
  // Elsewhere than in the list, the arrows and page keys scroll what has the focus.
  const isForList = key.length === 1 || target === byId("list") || target === document.body;
  if (!isForList || !KEYS[key]) return;
  event.preventDefault();
  KEYS[key]();
}

const runs = trace.runs.map(readRun);
drawFinding();
fill(byId("timelines"), runs.map(timeline));
byId("filters").append(...Object.entries(GROUPS).map(groupButton));
byId("lines").style.setProperty("--line-height", `${LINE_HEIGHT}px`);
applyFilters();
reveal(faultRow(runs[0]));
byId("search").addEventListener("input", applyFilters);
byId("list").addEventListener("scroll", drawLines);
addEventListener("resize", drawLines);
addEventListener("keydown", pressKey);
