// Sends forms without leaving the page.
//
// data-into names the element that gets the answer, which is otherwise a passing notice. data-with names a form whose
// fields go along. A button's data-confirm is a question that must be answered first.

import { make, request } from "./parts.js";

/** @type {WeakMap<Element, AbortController>} */
const underWay = new WeakMap();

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
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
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
  const cancel = new AbortController();
  if (target) {
    underWay.get(target)?.abort();
    underWay.set(target, cancel);
  }
  const isSearch = form.method === "get";
  if (isSearch) {
    address.search = String(fields);
    history.replaceState(null, "", address);
  }
  [button, target].forEach((element) => element?.setAttribute("aria-busy", "true"));
  const part = await request(address, { signal: cancel.signal, ...(isSearch ? {} : { method: "POST", body: fields }) });
  if (part.leaving) return;
  button?.removeAttribute("aria-busy");
  if (cancel.signal.aborted) return;
  if (target) {
    target.removeAttribute("aria-busy");
    target.replaceChildren(part.content);
    if (!isSearch) target.firstElementChild?.scrollIntoView({ block: "nearest" });
  } else {
    notify(part);
  }
  document.dispatchEvent(new Event("acted"));
}
