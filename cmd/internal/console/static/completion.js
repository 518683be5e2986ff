// Offers the catalog's tables, and the columns of those that a query names.

import { placeAt } from "./editor.js";
import { ask, make } from "./parts.js";

/** @typedef {{text: string, hint: string}} Completion */

const shownAtOnce = 8;

/** @type {Map<string, Promise<Completion[]>>} */
const known = new Map();

/**
 * @param {string} address
 * @returns {Promise<Completion[]>}
 */
function fetchOnce(address) {
  const completions =
    known.get(address) ??
    ask(address)
      .then((response) => response.json())
      .catch(() => {
        // Running the query tells what is wrong. The next key tries again.
        known.delete(address);
        return [];
      });
  known.set(address, completions);
  return completions;
}

/**
 * @param {string} sql
 * @param {string} word What has been typed of a name, with its qualifier.
 * @returns {Promise<(Completion & {typed: number})[]>}
 */
async function candidates(sql, word) {
  const tables = await fetchOnce("/lab/tables");
  const names = new Set(sql.match(/\w+\.(?:\w+|"(?:[^"]|"")*")/g));
  const named = tables.filter(({ text }) => names.has(text));
  const dot = word.lastIndexOf(".");
  const [qualifier, last] = [word.slice(0, Math.max(dot, 0)), word.slice(dot + 1)];
  const isCalled = (/** @type {Completion} */ { text }) =>
    text.endsWith(`.${qualifier}`) || sql.split(text).slice(1).some((after) => after.match(/^\s+(?:as\s+)?(\w+)/i)?.[1] === qualifier);
  const owners = qualifier ? named.filter(isCalled) : named;
  const columns = await Promise.all(owners.map(({ text }) => fetchOnce(`/lab/columns?table=${encodeURIComponent(text)}`)));
  const starts = (/** @type {string} */ text, /** @type {string} */ typed) => text.replaceAll('"', "").toLowerCase().startsWith(typed.toLowerCase());
  const fitting = [
    ...columns.flat().filter(({ text }) => starts(text, last)).map((column) => ({ ...column, typed: last.length })),
    ...tables.filter(({ text }) => starts(text, word) || starts(text.slice(text.indexOf(".") + 1), word)).map((table) => ({ ...table, typed: word.length })),
  ];
  // What is typed in full needs no offer.
  if (fitting.some(({ text }) => text === word || text === last)) return [];
  return [...new Map(fitting.map((one) => [one.text, one])).values()].slice(0, shownAtOnce);
}

/** @param {HTMLTextAreaElement} area */
export function complete(area) {
  const editor = /** @type {HTMLElement} */ (area.parentElement);
  const list = Object.assign(make("ul", "completions", ""), { id: "completions", role: "listbox", ariaLabel: "Completions", hidden: true });
  editor.append(list);
  area.setAttribute("aria-autocomplete", "list");
  area.setAttribute("aria-controls", list.id);
  /** @type {Awaited<ReturnType<typeof candidates>>} */
  let offered = [];
  let chosen = 0;
  let turn = 0;
  /** Enter starts a line, unless the list was asked for or moved in. */
  let wanted = false;

  const close = () => {
    turn++;
    list.hidden = true;
    area.removeAttribute("aria-activedescendant");
  };
  const choose = (/** @type {number} */ index) => {
    chosen = (index + offered.length) % offered.length;
    [...list.children].forEach((item, i) => (item.ariaSelected = String(i === chosen)));
    area.setAttribute("aria-activedescendant", `completion-${chosen}`);
  };
  const accept = (/** @type {number} */ index) => {
    area.setSelectionRange(area.selectionStart - offered[index].typed, area.selectionStart);
    // Unlike setRangeText, this can be undone.
    document.execCommand("insertText", false, offered[index].text);
    close();
  };
  const open = async (/** @type {number} */ leastTyped) => {
    close();
    const [mine, caret] = [turn, area.selectionStart];
    const word = area.value.slice(Math.max(0, caret - 200), caret).match(/[\w.]*$/)?.[0] ?? "";
    const isText = /--|'|\/\*/.test(area.value.slice(0, caret).replace(/'[^']*'|"[^"]*"|--.*\n|\/\*[^]*?\*\//g, ""));
    wanted = leastTyped === 0;
    const found = word.length < leastTyped || isText || /^\d/.test(word) ? [] : await candidates(area.value, word);
    if (mine !== turn || found.length === 0) return;
    offered = found;
    list.replaceChildren(
      ...offered.map(({ text, hint }, i) => {
        const item = Object.assign(make("li", "", text), { id: `completion-${i}`, role: "option" });
        item.append(make("small", "", hint));
        item.addEventListener("pointerdown", (event) => {
          event.preventDefault();
          accept(i);
        });
        return item;
      }),
    );
    list.hidden = false;
    choose(0);
    const place = new Range();
    place.setStart(...placeAt(/** @type {Element} */ (editor.firstElementChild), caret));
    const [at, frame] = [place.getBoundingClientRect(), editor.getBoundingClientRect()];
    list.style.top = `${Math.max(at.bottom - frame.top + 4, 36)}px`;
    list.style.left = `${Math.max(0, Math.min(at.left - frame.left, frame.width - list.offsetWidth))}px`;
  };

  area.addEventListener("input", (event) => (event instanceof InputEvent && event.data?.length === 1 ? open(2) : close()));
  area.addEventListener("blur", close);
  addEventListener("resize", () => (list.style.left = "0"));
  area.addEventListener("pointerdown", close);
  area.addEventListener("keydown", (event) => {
    if (event.key === " " && event.ctrlKey) {
      open(0);
    } else if (list.hidden || event.ctrlKey || event.metaKey || !["ArrowDown", "ArrowUp", "Enter", "Tab", "Escape"].includes(event.key)) {
      return close();
    } else if (event.key === "Enter" && !wanted) {
      return close();
    } else if (event.key === "Escape") {
      close();
    } else if (event.key.startsWith("Arrow")) {
      wanted = true;
      choose(chosen + (event.key === "ArrowDown" ? 1 : -1));
    } else {
      accept(chosen);
    }
    event.preventDefault();
  });
}
