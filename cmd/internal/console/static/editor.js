// Keeps the coloured text under an editor's text area the same as that.

import { request } from "./parts.js";

const restMillis = 150;

/**
 * Finds a place in an element's text.
 * @param {Element} element
 * @param {number} offset
 * @returns {[Node, number]}
 */
export function placeAt(element, offset) {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let node = texts.nextNode(); node; node = texts.nextNode()) {
    const length = node.nodeValue?.length ?? 0;
    if (offset <= length) return [node, offset];
    offset -= length;
  }
  return [element, element.childNodes.length];
}

/**
 * Shows an edit at once, in the colour of what is before it, until the server has coloured the whole anew.
 * @param {Element} shown
 * @param {string} text
 */
function patch(shown, text) {
  const old = shown.textContent ?? "";
  const shorter = Math.min(old.length, text.length);
  let start = 0;
  let end = 0;
  while (start < shorter && old[start] === text[start]) start++;
  while (end < shorter - start && old[old.length - 1 - end] === text[text.length - 1 - end]) end++;
  const changed = new Range();
  changed.setStart(...placeAt(shown, start));
  changed.setEnd(...placeAt(shown, old.length - end));
  changed.deleteContents();
  changed.insertNode(new Text(text.slice(start, text.length - end)));
  shown.normalize();
}

/** @param {HTMLElement} editor */
export function colour(editor) {
  const shown = /** @type {HTMLElement} */ (editor.querySelector("pre"));
  const area = /** @type {HTMLTextAreaElement} */ (editor.querySelector("textarea"));
  let timer = 0;
  const update = () => {
    patch(shown, area.value);
    area.scrollTop = 0;
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const body = new URLSearchParams({ language: editor.dataset.language ?? "", text: area.value });
      const { content, failed } = await request("/highlight", { method: "POST", body });
      if (!failed && content.textContent === area.value) shown.replaceChildren(content);
    }, restMillis);
  };
  area.addEventListener("input", update);
  area.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      area.form?.requestSubmit();
    }
  });
  if (shown.textContent !== area.value) update();
}

/**
 * Keeps a draft until the tab closes, as long as the page still starts from the same text.
 * @param {HTMLTextAreaElement} area
 */
export function remember(area) {
  const [start, draft] = JSON.parse(sessionStorage.getItem(location.href) ?? "[]");
  if (start === area.defaultValue) area.value = draft;
  area.addEventListener("input", () => {
    try {
      sessionStorage.setItem(location.href, JSON.stringify([area.defaultValue, area.value]));
    } catch {
      // The storage is full, and an older draft must not come back in this one's place.
      sessionStorage.removeItem(location.href);
    }
  });
}

/**
 * @param {HTMLTextAreaElement} area
 * @param {number} line From 1.
 */
export function selectLine(area, line) {
  const lines = area.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
  area.focus({ preventScroll: true });
  area.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  const place = new Range();
  place.setStart(...placeAt(/** @type {Element} */ (area.previousElementSibling), start));
  scrollBy({ top: place.getBoundingClientRect().top - innerHeight / 2 });
}
