// Follows a table's changes. The server ends each part with a NUL.

import { ask, make, parse } from "./parts.js";

const keptItems = 100;

/** @type {AbortController | null} */
let following = null;

/** @param {HTMLElement} button */
export async function toggleTail(button) {
  if (following) return following.abort();
  const list = /** @type {HTMLElement} */ (document.getElementById("tail"));
  const waiting = make("li", "empty loading", "Waiting for a change…");
  const { signal } = (following = new AbortController());
  list.replaceChildren(waiting);
  Object.assign(button, { textContent: "Stop", ariaPressed: "true" });
  let ending = "The tail has ended, and later changes are not shown. Follow again to go on.";
  try {
    const response = await ask(button.dataset.tail ?? "", { signal });
    if (response.headers.has("Console-Failed")) {
      ending = parse(await response.text()).textContent ?? ending;
    } else if (response.ok && response.body) {
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", read = await reader.read(); !read.done; read = await reader.read()) {
        const parts = (rest + read.value).split("\0");
        rest = parts.pop() ?? "";
        parts.forEach((part) => list.prepend(...[...parse(part).children].reverse()));
        if (parts.length > 0) waiting.remove();
        [...list.children].slice(keptItems).forEach((item) => item.remove());
      }
    }
  } catch {
    // It was stopped, or the connection broke. The list says which.
  }
  waiting.remove();
  list.prepend(signal.aborted ? make("li", "muted", "Stopped.") : make("li", "note bad", ending));
  Object.assign(button, { textContent: "Follow", ariaPressed: "false" });
  following = null;
}
