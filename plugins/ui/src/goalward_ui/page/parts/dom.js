// The only place where the page makes elements. Whatever is not an element becomes a text node.

// Characters that would hide or reorder text, as in an amount that awaits approval.
const UNSEEN =
  /\r(?!\n)|[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u180e\u200b\u2028\u2029\u2060-\u206f\ufeff\u{e0000}-\u{e007f}\p{Bidi_Control}]/gu;
function spelt(found) {
  const code = found.codePointAt(0).toString(16).padStart(4, "0");
  return code.length > 4 ? `\\u{${code}}` : `\\u${code}`;
}

const asNodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child instanceof Node ? child : String(child).replace(UNSEEN, spelt)));

function make(namespace, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS(namespace, tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.classList.add(...classes.filter(Boolean));
  element.append(...asNodes(children));
  return element;
}

/** `h("a.quiet", { href }, "text", child)`. The attributes may be left out. */
export const h = (selector, ...rest) => make("http://www.w3.org/1999/xhtml", selector, rest);
export const svg = (selector, ...rest) => make("http://www.w3.org/2000/svg", selector, rest);

/** If a change removes the control that has the focus, the view takes it. */
export function keepingFocus(element, change) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  change();
  if (focused && !focused.isConnected)
    document.querySelector("main").focus({ preventScroll: true });
}

/** Replaces an element's children. Those with a `data-key` keep their focus, and stay unfolded. */
export function fill(element, ...children) {
  const keyed = () => element.querySelectorAll("[data-key]");
  const before = new Map([...keyed()].map((old) => [old.dataset.key, old]));
  const focused = document.activeElement?.closest("[data-key]");
  const focusedKey = element.contains(focused) && focused.dataset.key;
  keepingFocus(element, () => element.replaceChildren(...asNodes(children)));
  for (const next of keyed()) {
    const old = before.get(next.dataset.key);
    if (old && "open" in old) next.open = old.open;
    if (next.dataset.key === focusedKey) {
      ("open" in next ? next.firstChild : next).focus({ preventScroll: true });
    }
  }
}

const versions = new WeakMap();

/** Fills an element, unless it already shows this version. That keeps selections and typing. */
export function refill(element, version, build) {
  const text = JSON.stringify(version);
  if (versions.get(element) === text) return;
  versions.set(element, text);
  fill(element, build());
}

export const card = (title, ...children) =>
  h("section.card", { "aria-label": [title].flat()[0] }, cardHead(...[title].flat()), children);

const cardHead = (title, ...extras) => h("header", h("h2", title), extras);

export const empty = (title, ...advice) => h("div.empty", h("h2", title), h("p", advice));

export const fold = (key, summary, body, open = false) =>
  h("details", { "data-key": key, open }, h("summary", summary), body);

/** On a narrow screen the columns are stacked, so what a tap changes may be out of sight. */
export function bringIntoView(element) {
  if (matchMedia("(max-width: 900px)").matches) element.scrollIntoView({ block: "start" });
}
