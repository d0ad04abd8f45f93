// A view describes its elements afresh each time, and `patch` brings the page into line with them.
// Strings only ever become text nodes, so nothing that a reader types can become markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

const HANDLERS = ["onclick", "oninput", "onpointermove", "onpointerleave"];

/** @param {string} namespace */
function maker(namespace) {
  /** @param {string} tag @param {Attributes} attributes @param {(Child | Child[])[]} children */
  return (tag, attributes = {}, ...children) => {
    const element = /** @type {HTMLElement} */ (document.createElementNS(namespace, tag));
    for (const [name, value] of Object.entries(attributes)) {
      if (typeof value === "function") Reflect.set(element, name, value);
      else if (value !== undefined) element.setAttribute(name, String(value));
    }
    for (const child of children.flat()) if (child) element.append(child);
    return element;
  };
}

const html = maker("http://www.w3.org/1999/xhtml");
const svg = maker("http://www.w3.org/2000/svg");

/** @param {string} classes @param {(Child | Child[])[]} children */
const box = (classes, ...children) => html("div", { class: classes }, ...children);

/**
 * The page around would take an arrow or a space for turning. A presenter's clicker still may.
 * @param {KeyboardEvent} event
 */
function keepKeyFromPage(event) {
  if (!["PageDown", "PageUp", "Escape"].includes(event.key)) event.stopPropagation();
}

/**
 * Elements are kept where they can be, so that a button keeps the focus and a slider its drag.
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function patch(parent, wanted) {
  const present = [...parent.childNodes];
  for (const extra of present.slice(wanted.length)) extra.remove();
  wanted.forEach((fresh, i) => {
    const old = present[i];
    if (!old) parent.append(fresh);
    else if (old instanceof Element && fresh instanceof Element && old.tagName === fresh.tagName) {
      copySettings(fresh, old);
      patch(old, [...fresh.childNodes]);
    } else if (!old.isEqualNode(fresh)) old.replaceWith(fresh);
  });
}

/** @param {Element} from @param {Element} to */
function copySettings(from, to) {
  for (const name of to.getAttributeNames()) if (!from.hasAttribute(name)) to.removeAttribute(name);
  for (const { name, value } of from.attributes) {
    if (to.getAttribute(name) !== value) to.setAttribute(name, value);
  }
  for (const name of HANDLERS) Reflect.set(to, name, Reflect.get(from, name));
  if (to instanceof HTMLInputElement) to.value = from.getAttribute("value") ?? "";
}
