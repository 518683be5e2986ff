// Keeps each [data-live] region current, and says so when it cannot.
//
// data-live is the address of its content, or empty for the page's own. With that, or with data-filled, the page came with
// it. data-every is the seconds between two requests: 2 by default, and 0 for until one has worked.

import { morph } from "./morph.js";
import { make, request } from "./parts.js";

const timeoutMillis = 15_000;

export class Region {
  /**
   * @param {HTMLElement} element
   * @param {(address: URL) => void} [amend] May add to each request's address.
   */
  constructor(element, amend) {
    this.element = element;
    this.amend = amend;
    this.everyMillis = 1000 * Number(element.dataset.every ?? 2);
    /** When the content was made, or null while there is none. */
    this.updated = element.dataset.live && !element.hasAttribute("data-filled") ? null : new Date();
    this.turn = 0;
    this.timer = setTimeout(() => this.refresh(), this.updated && !amend ? Math.min(this.everyMillis, 1100) : 0);
    document.addEventListener("visibilitychange", () => this.refresh());
  }

  async refresh() {
    clearTimeout(this.timer);
    if (document.hidden || (this.everyMillis === 0 && this.updated)) return;
    const turn = ++this.turn;
    const started = performance.now();
    const address = new URL(this.element.dataset.live || location.href, location.href);
    this.amend?.(address);
    const part = await request(address, { signal: AbortSignal.timeout(timeoutMillis) }, this.element.dataset.part);
    if (turn !== this.turn) return;
    if (part.leave) {
      this.element.toggleAttribute("data-stale", true);
      return part.leave();
    }
    const hadFocus = this.element.contains(document.activeElement);
    this.element.querySelector(":scope > .outdated")?.remove();
    this.element.toggleAttribute("data-stale", part.failed);
    if (part.failed) {
      this.element.prepend(this.warning(part.content.textContent ?? ""));
    } else {
      morph(this.element, part.content);
      this.updated = new Date();
    }
    if (hadFocus && !this.element.contains(document.activeElement)) {
      this.element.tabIndex = -1;
      this.element.focus({ preventScroll: true });
    }
    this.element.dispatchEvent(new Event("refreshed", { bubbles: true }));
    // What is slow to make is asked for less often.
    const rest = Math.min(4 * (performance.now() - started), part.failed ? 3000 : 30_000);
    this.timer = setTimeout(() => this.refresh(), Math.max(this.everyMillis || 2000, rest));
  }

  /**
   * @param {string} cause
   * @returns {HTMLElement}
   */
  warning(cause) {
    const isToday = this.updated?.toDateString() === new Date().toDateString();
    const since = isToday ? this.updated?.toLocaleTimeString() : this.updated?.toLocaleString();
    const hasContent = this.updated && this.element.dataset.part !== "retry";
    const warning = make("p", "outdated note warn", hasContent ? `Stale since ${since}. Trying again. ` : "Trying again. ");
    warning.append(make("span", "", cause));
    warning.role = "status";
    return warning;
  }

  /** @param {string} address Where its content is from now on. */
  async load(address) {
    this.element.dataset.live = address;
    this.element.ariaBusy = "true";
    await this.refresh();
    this.element.ariaBusy = null;
  }
}
