// Asks the server for parts of a page, and puts them in.

/**
 * @typedef {object} Part
 * @property {DocumentFragment} content
 * @property {boolean} failed The content tells of an error.
 * @property {() => void} [leave] Set where the answer is another page, and there is no content.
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
    const leave = next ? () => location.assign(next) : response.headers.has("Console-Reload") ? () => location.reload() : undefined;
    if (response.ok) return { content: parse(await response.text()), failed: response.headers.has("Console-Failed"), leave };
    cause = `The server, or a proxy in front of it, answered with status ${response.status}.`;
  } catch {
    // The browser tells no more than that the request failed.
  }
  const note = make("p", "note bad", cause);
  note.role = "alert";
  const content = new DocumentFragment();
  content.append(note);
  return { content, failed: true };
}
