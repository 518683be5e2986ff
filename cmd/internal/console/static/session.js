// Lets a display sign in by itself, from #token= after a screen's address. A browser sends no fragment to any server or log.

import { make } from "./parts.js";

export function signInByAddress() {
  addEventListener("hashchange", signInByAddress);
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (!token || !location.pathname.startsWith("/screens/")) return;
  const next = location.pathname + location.search;
  history.replaceState(null, "", next);
  const form = Object.assign(document.createElement("form"), { method: "post", action: "/sign-in", hidden: true });
  for (const [name, value] of Object.entries({ token: decodeURIComponent(token), next, remember: "on" })) {
    form.append(Object.assign(make("input", "", ""), { name, value }));
  }
  document.body.appendChild(form).submit();
}
