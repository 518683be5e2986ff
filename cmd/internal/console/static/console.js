// Ties the console's pages to the other scripts, by their data- attributes.

import { complete } from "./completion.js";
import { colour, remember, selectLine } from "./editor.js";
import { drawLines } from "./flow.js";
import { outdate, send } from "./forms.js";
import { Region } from "./live.js";
import { signInByAddress } from "./session.js";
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
  outdate(form);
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

all("[data-remembers] .editor textarea").forEach((area) => remember(/** @type {HTMLTextAreaElement} */ (area)));
all("[data-completes] textarea")[0]?.focus();
all(".editor").forEach(colour);
all("[data-completes] textarea").forEach((area) => complete(/** @type {HTMLTextAreaElement} */ (area)));

const drawFlows = () => all(".flow").forEach(drawLines);
for (const kind of ["refreshed", "focusin", "pointerover"]) document.addEventListener(kind, drawFlows);
new ResizeObserver(drawFlows).observe(document.body);

document.querySelector("[action='/sign-out']")?.addEventListener("submit", () => sessionStorage.clear());
// A page that the browser has kept would come back with old figures and busy buttons.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
// While the server is not ready, the token stays in the address for the next try.
if (!document.querySelector("[data-part=retry]")) signInByAddress();
