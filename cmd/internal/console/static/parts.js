// Asks the server for parts of a page, and puts them in.

/**
 * @typedef {object} Part
 * @property {DocumentFragment} content
 * @property {boolean} failed The content tells of an error.
 * @property {boolean} leaving The browser is going to another page, and there is no content.
 */

/**
 * The server has escaped all that users wrote, and the page's policy runs no script in it.
 * @param {string} html
 * @returns {DocumentFragment}
 */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {string} text
 * @returns {HTMLElement}
 */
export function make(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/**
 * @param {string | URL} address
 * @param {RequestInit} options
 * @param {string} part
 * @returns {Promise<Response>}
 */
export function ask(address, options = {}, part = "live") {
  return fetch(address, { ...options, headers: { "Console-Part": part } });
}

/**
 * It never throws: a server that cannot be reached gives a failed part.
 * @param {string | URL} address
 * @param {RequestInit} [options]
 * @param {string} [part]
 * @returns {Promise<Part>}
 */
export async function request(address, options, part) {
  let cause = "The server does not answer. Check that it runs, and that this device is online.";
  try {
    const response = await ask(address, options, part);
    const next = response.headers.get("Console-Location");
    if (next) {
      location.assign(next);
    } else if (response.headers.has("Console-Reload")) {
      location.reload();
    }
    if (response.ok) {
      const leaving = next !== null || response.headers.has("Console-Reload");
      return { content: parse(await response.text()), failed: response.headers.has("Console-Failed"), leaving };
    }
    cause = `The server, or a proxy in front of it, answered with status ${response.status}.`;
  } catch {
    // The browser tells no more than that the request failed.
  }
  const note = make("p", "note bad", cause);
  note.role = "alert";
  const content = new DocumentFragment();
  content.append(note);
  return { content, failed: true, leaving: false };
}

/**
 * Makes an element's children like those of another, and keeps focus, scrolling and selection where it can.
 * @param {Element} present
 * @param {ParentNode} wanted
 */
export function morph(present, wanted) {
  /** @type {ChildNode | null} */
  let old = present.firstChild;
  for (const fresh of [...wanted.childNodes]) {
    if (old === null) {
      present.append(fresh);
      continue;
    }
    const next = old.nextSibling;
    if (old.nodeName !== fresh.nodeName || (old instanceof Element && fresh instanceof Element && old.id !== fresh.id)) {
      old.replaceWith(fresh);
    } else if (old instanceof Element && fresh instanceof Element) {
      morphElement(old, fresh);
    } else if (old.nodeValue !== fresh.nodeValue) {
      old.nodeValue = fresh.nodeValue;
      flash(present);
    }
    old = next;
  }
  while (old !== null) {
    const next = old.nextSibling;
    old.remove();
    old = next;
  }
}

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
