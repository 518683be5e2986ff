// Brings a part of the page up to date in place.

/**
 * Makes an element's children like those of another, and keeps focus, scrolling and selection where it can.
 * @param {Element} present
 * @param {ParentNode} wanted
 */
export function morph(present, wanted) {
  const fresh = [...wanted.childNodes];
  const keys = new Set(fresh.map(keyOf));
  [...present.childNodes].filter((node) => keyOf(node) && !keys.has(keyOf(node))).forEach((node) => node.remove());
  const keyed = new Map([...present.childNodes].map((node) => [keyOf(node), node]));
  /** @type {ChildNode | null} */
  let old = present.firstChild;
  const dropOld = () => {
    const dropped = old;
    old = old?.nextSibling ?? null;
    dropped?.remove();
  };
  for (const node of fresh) {
    const key = keyOf(node);
    // Moving a node would take its focus, so what stands before it goes instead.
    if (key && keyed.get(key)?.parentNode === present) while (old && old !== keyed.get(key)) dropOld();
    if (old === null || old.nodeName !== node.nodeName || keyOf(old) !== key) {
      present.insertBefore(node, old);
      continue;
    }
    if (old instanceof Element && node instanceof Element) {
      morphElement(old, node);
    } else if (old.nodeValue !== node.nodeValue) {
      old.nodeValue = node.nodeValue;
      flash(present);
    }
    old = old.nextSibling;
  }
  while (old) dropOld();
}

/**
 * A node with a key never turns into another. So a button never does something else than it did a moment ago.
 * @param {Node} node
 * @returns {string}
 */
const keyOf = (node) => (node instanceof Element && (node.id || node.getAttribute("formaction"))) || "";

/** The visitor or a script sets these, and the server does not know of it. */
const ownAttributes = ["open", "aria-busy"];

/**
 * @param {Element} present
 * @param {Element} wanted
 */
function morphElement(present, wanted) {
  if (present.hasAttribute("data-keep")) return;
  for (const name of present.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && !ownAttributes.includes(name)) present.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (present.getAttribute(name) !== value) present.setAttribute(name, value);
  }
  morph(present, wanted);
}

/** @param {Element} changed */
function flash(changed) {
  if (changed.matches("[data-flash] :is(td, b, .total)") && !matchMedia("(prefers-reduced-motion: reduce)").matches) {
    changed.animate({ opacity: [0.25, 1] }, 700);
  }
}
