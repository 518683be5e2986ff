// Sends forms without leaving the page.
//
// data-into names the element that gets the answer, which is otherwise a passing notice. data-with names a form whose
// fields go along. A button's data-confirm is a question that must be answered first. A form's own action changes nothing
// if it is data-repeatable, and only such a request is ever given up for another.

import { make, request } from "./parts.js";

/**
 * The request that is under way for each target. One that changes something has no controller.
 * @type {WeakMap<Element, AbortController | null>}
 */
const underWay = new WeakMap();

let changesUnderWay = 0;
// Leaving would cancel an import or an apply halfway.
addEventListener("beforeunload", (event) => changesUnderWay > 0 && event.preventDefault());
// A live region may show a change, and take its busy button away, before the answer has come or has led to another page.
const showActing = () => document.documentElement.toggleAttribute("data-acting", changesUnderWay > 0);

/**
 * @param {string} question
 * @param {HTMLElement} button
 * @returns {Promise<boolean>}
 */
function confirmed(question, button) {
  const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("confirm"));
  const [text, yes] = dialog.querySelectorAll("#question, [value=yes]");
  text.textContent = question;
  yes.textContent = button.textContent;
  yes.classList.toggle("danger", button.classList.contains("danger"));
  dialog.showModal();
  // The event "close" comes a frame later, and could be taken for the next question's answer.
  return new Promise((resolve) => {
    dialog.onsubmit = ({ submitter }) => resolve(submitter === yes);
    dialog.oncancel = () => resolve(false);
  });
}

/**
 * @param {HTMLFormElement} form
 * @returns {FormData | URLSearchParams}
 */
function fieldsOf(form) {
  const other = document.getElementById(form.dataset.with ?? "");
  const entries = [...(other instanceof HTMLFormElement ? new FormData(other) : []), ...new FormData(form)];
  if (form.enctype !== "multipart/form-data") {
    return new URLSearchParams(entries.map(([name, value]) => [name, String(value)]));
  }
  // The server passes a file on as it arrives, so it needs all else first.
  const fields = new FormData();
  entries.sort(([, a], [, b]) => Number(a instanceof File) - Number(b instanceof File));
  entries.forEach(([name, value]) => fields.append(name, value));
  return fields;
}

/** @param {import("./parts.js").Part} part */
function notify({ content, failed }) {
  const notice = content.firstElementChild;
  if (!notice) return;
  document.getElementById("notices")?.replaceChildren(notice);
  if (failed) {
    const close = make("button", "quiet", "Close");
    close.addEventListener("click", () => notice.remove());
    notice.prepend(close);
  } else {
    setTimeout(() => notice.remove(), 6000);
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
export async function send(form, button) {
  // A live region may change the button while its question is open.
  const address = new URL(button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "", location.href);
  if (button?.ariaBusy || (button?.dataset.confirm && !(await confirmed(button.dataset.confirm, button)))) return;
  form.querySelectorAll("[data-width]").forEach((field) => field.setAttribute("value", String(form.clientWidth)));
  const fields = fieldsOf(form);
  const target = document.getElementById(form.dataset.into ?? "");
  const cancel = form.hasAttribute("data-repeatable") && !button?.hasAttribute("formaction") ? new AbortController() : null;
  if (target) {
    if (underWay.get(target) === null) return;
    underWay.get(target)?.abort();
    underWay.set(target, cancel);
  }
  const isSearch = form.method === "get";
  if (isSearch) {
    address.search = String(fields);
    history.replaceState(null, "", address);
  }
  [button, target].forEach((element) => element?.setAttribute("aria-busy", "true"));
  changesUnderWay += cancel ? 0 : 1;
  showActing();
  const part = await request(address, { signal: cancel?.signal, ...(isSearch ? {} : { method: "POST", body: fields }) });
  changesUnderWay -= cancel ? 0 : 1;
  if (part.leave) return part.leave();
  showActing();
  button?.removeAttribute("aria-busy");
  if (cancel?.signal.aborted) return;
  if (target) {
    underWay.delete(target);
    target.removeAttribute("aria-busy");
    target.replaceChildren(part.content);
    if (!isSearch) target.firstElementChild?.scrollIntoView({ block: "nearest" });
  } else {
    notify(part);
  }
  if (!part.failed) {
    // A form that sends only what was changed compares with these.
    for (const old of form.querySelectorAll("[name^=old_]")) {
      old.setAttribute("value", String(fields.get(old.getAttribute("name")?.slice("old_".length) ?? "")).trim());
    }
  }
  document.dispatchEvent(new Event("acted"));
}

/**
 * Takes away the answer to what a form said before, even one that is still coming, so that nobody acts on it.
 * @param {HTMLFormElement} form
 */
export function outdate(form) {
  const target = document.getElementById(form.dataset.outdates ?? "");
  if (!target || underWay.get(target) === null) return;
  underWay.get(target)?.abort();
  target.removeAttribute("aria-busy");
  target.replaceChildren();
}
