// Building elements. Whatever is not an element becomes a text node, so text is never markup.

export const byId = (id) => document.getElementById(id);

// Control characters, and the marks that reverse the direction of text.
const INVISIBLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const escaped = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
const isPresent = (value) => value !== null && value !== undefined && value !== false;

function nodes(children) {
  return children
    .flat(Infinity)
    .filter(isPresent)
    .map((child) => (child instanceof Node ? child : String(child).replace(INVISIBLE, escaped)));
}

function built(element, classes, children) {
  if (classes.length) element.classList.add(...classes);
  const hasAttributes = children[0]?.constructor === Object;
  for (const [name, value] of Object.entries(hasAttributes ? children.shift() : {})) {
    if (isPresent(value)) element.setAttribute(name, value);
  }
  element.append(...nodes(children));
  return element;
}

/** html("a.row", {href}, "text", child): the attributes are optional. */
export function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return built(document.createElement(tag), classes, children);
}

export function svg(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return built(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

/**
 * Make the parent hold these children, changing only what differs. Elements that stay keep
 * their focus, selection and scroll position, and a click that spans an update still lands.
 */
export function show(parent, ...children) {
  const focused = document.activeElement;
  const wanted = document.createDocumentFragment();
  wanted.append(...nodes(children));
  patchChildren(parent, wanted);
  if (focused !== document.activeElement && focused?.isConnected) {
    focused.focus({ preventScroll: true });
  }
}

function patchChildren(parent, wanted) {
  const keyOf = (node) => node.dataset?.key;
  const keyed = new Map([...parent.children].map((child) => [keyOf(child), child]));
  const kept = new Set([...wanted.childNodes].map(keyOf));
  for (const [key, child] of keyed) if (key && !kept.has(key)) child.remove();
  let place = parent.firstChild;
  for (const fresh of [...wanted.childNodes]) {
    let node = keyOf(fresh) ? keyed.get(keyOf(fresh)) : !keyOf(place ?? {}) && place;
    if (node && node.nodeName === fresh.nodeName) patch(node, fresh);
    else node = fresh;
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
  while (place) {
    const next = place.nextSibling;
    place.remove();
    place = next;
  }
}

function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node instanceof Text) return void (node.data = fresh.data);
  for (const name of node.getAttributeNames()) {
    const isReaders = name === "open"; // of a <details>
    if (!fresh.hasAttribute(name) && !isReaders) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) node.setAttribute(name, value);
  patchChildren(node, fresh);
}
