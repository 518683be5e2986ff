// Ties the console's pages to the other scripts, by their data- attributes.

import { complete } from "./completion.js";
import { colour, selectLine } from "./editor.js";
import { drawLines } from "./flow.js";
import { send } from "./forms.js";
import { Region } from "./live.js";
import { toggleTail } from "./tail.js";

/**
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
const all = (selector) => [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(selector))];

const regions = all("[data-live]").map((element) => new Region(element));
document.addEventListener("acted", () => regions.forEach((region) => region.refresh()));

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form instanceof HTMLFormElement && form.method !== "dialog" && !form.hasAttribute("data-plain")) {
    event.preventDefault();
    send(form, event.submitter);
  }
});

let searchTimer = 0;
document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element ? target.closest("form") : null;
  if (!form) return;
  // An answer to what a form said before must not be acted on.
  document.getElementById(form.dataset.outdates ?? "")?.replaceChildren();
  if (form.hasAttribute("data-instant")) {
    clearTimeout(searchTimer);
    searchTimer = setTimeout(() => send(form, null), 200);
  }
  if (target instanceof HTMLInputElement && target.dataset.all) {
    form.querySelectorAll(`[name=${target.dataset.all}]`).forEach((box) => Object.assign(box, { checked: target.checked }));
  }
});

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  const { load, tail, line } = button?.dataset ?? {};
  const area = document.getElementById(button?.getAttribute("aria-controls") ?? "");
  if (load) regions.find(({ element }) => element.contains(button))?.load(load);
  if (tail && button) toggleTail(button);
  if (line && area instanceof HTMLTextAreaElement) selectLine(area, Number(line));
});

for (const area of all("[data-remembers] textarea")) {
  if (!(area instanceof HTMLTextAreaElement)) continue;
  // A query outlasts a look at another page, and goes with the tab.
  area.value ||= sessionStorage.getItem(area.name) ?? "";
  area.addEventListener("input", () => sessionStorage.setItem(area.name, area.value));
  area.focus();
}
all(".editor").forEach(colour);
all("[data-completes] textarea").forEach((area) => complete(/** @type {HTMLTextAreaElement} */ (area)));

const drawFlows = () => all(".flow").forEach(drawLines);
for (const kind of ["refreshed", "focusin", "pointerover"]) document.addEventListener(kind, drawFlows);
new ResizeObserver(drawFlows).observe(document.body);

// A display signs in by itself. The browser sends no fragment to any server or log.
const signIn = document.getElementById("sign-in");
const token = location.hash.match(/^#token=(.+)/)?.[1];
if (signIn instanceof HTMLFormElement) {
  sessionStorage.clear();
  if (token) {
    history.replaceState(null, "", location.pathname + location.search);
    Object.assign(signIn.elements.namedItem("token") ?? {}, { value: decodeURIComponent(token) });
    Object.assign(signIn.elements.namedItem("remember") ?? {}, { checked: true });
    signIn.submit();
  }
}
