// Keeps a screen live, with its clock.

import { Region } from "./live.js";
import { signInByAddress } from "./session.js";

const screen = /** @type {HTMLElement} */ (document.getElementById("screen"));
const full = /** @type {HTMLElement} */ (document.getElementById("full"));

signInByAddress();

const region = new Region(screen, (address) => {
  screen.querySelectorAll(".room").forEach((room, i) => address.searchParams.set(`room${i}`, `${room.clientWidth}x${room.clientHeight}`));
});
addEventListener("resize", () => region.refresh());

function tick() {
  Object.assign(document.getElementById("clock") ?? {}, { textContent: new Date().toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" }) });
}
tick();
setInterval(tick, 1000);

full.hidden = !document.fullscreenEnabled;
full.addEventListener("click", () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen()));
let resting = 0;
addEventListener("pointermove", () => {
  document.body.classList.add("pointing");
  clearTimeout(resting);
  resting = setTimeout(() => document.body.classList.remove("pointing"), 3000);
});
