// Describes elements, and changes the document to match. Elements are kept, so focus and typing survive an update.
// A string only ever becomes a text node, so nothing from an object is read as markup.

const SVG = "http://www.w3.org/2000/svg";
const descriptions = new WeakMap();

/** `selector` is a tag with its classes, as in "li.pod". Among the attributes, `key` identifies it to `render`. */
export function h(selector, { key, ...attributes } = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  attributes.class = [...classes, attributes.class].filter(Boolean).join(" ") || null;
  return { tag, key, attributes, children };
}

export function render(parent, ...children) {
  const focused = document.activeElement;
  updateChildren(parent, children);
  // An element that moved among its siblings has lost the focus. One that went hands it to its panel.
  if (document.activeElement !== focused) focusWithin.get(focused)?.();
}

const focusWithin = new WeakMap();
document.addEventListener("focusin", ({ target }) => {
  const panel = target.closest("section, aside");
  focusWithin.set(target, () => (target.isConnected ? target : panel)?.focus({ preventScroll: true }));
});

function updateChildren(parent, children) {
  const wanted = keyed(children);
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const { id } = descriptions.get(node);
    if (wanted.has(id)) kept.set(id, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [id, child] of wanted) {
    const node = kept.get(id) ?? create(parent, child);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    update(node, child);
    descriptions.set(node, { id, attributes: child.attributes });
  }
}

/** A child without a key is known by its place, which the absent ones (null, false) keep too. */
function keyed(children, path = "", wanted = new Map()) {
  children.forEach((child, place) => {
    if (Array.isArray(child)) keyed(child, `${path}${place}.`, wanted);
    else if (child || child === 0) wanted.set(`${child.tag} ${path}${child.key ?? place}`, child);
  });
  return wanted;
}

function create(parent, { tag }) {
  if (!tag) return document.createTextNode("");
  return document.createElementNS(tag === "svg" ? SVG : parent.namespaceURI, tag);
}

function update(node, child) {
  if (!child.tag) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  const before = descriptions.get(node)?.attributes ?? {};
  for (const name of Object.keys({ ...before, ...child.attributes })) {
    if (child.attributes[name] !== before[name]) setAttribute(node, name, child.attributes[name]);
  }
  updateChildren(node, child.children);
}

function setAttribute(element, name, value) {
  if (name.startsWith("on") || name === "selected") element[name] = value;
  else if (value == null || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : value);
}
