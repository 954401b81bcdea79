// What the dashboard's pages add to their HTML.

import { element, showContent } from "./content.js";
import { offerChoices } from "./keys.js";

const REFRESH_MS = 3000;

for (const place of document.querySelectorAll("[data-content]")) showContent(place, JSON.parse(place.dataset.content));
document.querySelectorAll(".choices").forEach(offerChoices);

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

for (const button of document.querySelectorAll("[data-copy]")) {
  button.onclick = async () => {
    const field = button.closest(".field").querySelector("input, textarea");
    field.select();
    await navigator.clipboard?.writeText(field.value).then(() => (button.textContent = "Copied"), () => {});
  };
}

// A link's token follows its #, which no server and no referrer is sent.
const signIn = document.getElementById("sign-in");
if (signIn && location.hash && location.hash !== "#main" && location.hash !== "#table") {
  signIn.elements.token.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname + location.search);
  signIn.submit();
}

async function fetchPage(url, options) {
  return new DOMParser().parseFromString(await (await fetch(url, options)).text(), "text/html");
}

async function refresh() {
  if (!document.hidden && document.getElementById("live")?.checked !== false) {
    const page = await fetchPage(location.href).catch(() => null);
    for (const part of document.querySelectorAll("[data-live]")) {
      const fresh = page?.getElementById(part.id);
      if (fresh && !fresh.isEqualNode(part) && !part.contains(document.activeElement)) part.replaceWith(fresh);
    }
  }
  setTimeout(refresh, REFRESH_MS);
}
if (document.querySelector("[data-live]")) setTimeout(refresh, REFRESH_MS);

const upload = document.getElementById("upload");
if (upload) {
  const report = document.getElementById("report");
  let latest = 0;

  async function send(dryRun) {
    const [file] = upload.querySelector("[type=file]").files;
    if (!file) return;
    const query = new URLSearchParams({ name: file.name, dry_run: dryRun });
    for (const [name, text] of new FormData(upload)) {
      for (const line of text.split(/\r?\n/)) if (line.trim()) query.append(name, line.trim());
    }
    const turn = ++latest;
    report.replaceChildren(element("p", { className: "note" }, dryRun ? "Reading the file…" : "Importing…"));
    const options = { method: "POST", body: file, headers: { "X-CSRF-Token": upload.dataset.csrf } };
    const page = await fetchPage(`${upload.action}?${query}`, options).catch(() => null);
    const trouble = page?.querySelector("main [role=alert]")?.textContent ??
      "That did not get through. Reload the page, and choose the file again. Importing it twice is safe.";
    if (turn === latest) report.replaceChildren(page?.getElementById("outcome") ?? element("p", { className: "note bad" }, trouble));
  }

  upload.onchange = () => send(true);
  upload.onsubmit = (event) => {
    event.preventDefault();
    send(!report.querySelector("button"));
  };
}
