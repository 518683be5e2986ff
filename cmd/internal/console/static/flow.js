// Draws the lines between a flow's boxes, and lights those of the box under the pointer or in focus.

/**
 * @param {Element | null} box
 * @returns {string[]}
 */
const sourcesOf = (box) => box?.getAttribute("data-from")?.split(" ") ?? [];

/** @param {Element} flow */
export function drawLines(flow) {
  const canvas = /** @type {SVGElement} */ (flow.querySelector(".lines"));
  const frame = flow.getBoundingClientRect();
  const lit = flow.querySelector(".box:hover") ?? flow.querySelector(".box:focus");
  let drawn = 0;
  for (const to of flow.querySelectorAll("[data-from]")) {
    for (const id of sourcesOf(to)) {
      const from = id ? document.getElementById(id) : null;
      if (!from) continue;
      const [start, end] = [from.getBoundingClientRect(), to.getBoundingClientRect()];
      const [x1, y1] = [start.right - frame.left, start.top + start.height / 2 - frame.top];
      const [x2, y2] = [end.left - frame.left, end.top + end.height / 2 - frame.top];
      // A line that is kept goes on with its animation.
      const line = canvas.children[drawn++] ?? canvas.appendChild(document.createElementNS(canvas.namespaceURI, "path"));
      line.setAttribute("d", `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}h${to.matches(".gap") ? end.width : 0}`);
      line.classList.toggle("flowing", (id.startsWith("source-") ? to : from).hasAttribute("data-flowing"));
      line.classList.toggle("lit", lit === from || lit === to || from.id === `gap-${lit?.id}` || (to.matches(".gap") && sourcesOf(lit).includes(to.id)));
    }
  }
  [...canvas.children].slice(drawn).forEach((line) => line.remove());
}
