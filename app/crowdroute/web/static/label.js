// A labelling front end, on the public API and a worker's token alone.
//
// Nothing is lost to a reload or a dropped connection. The service holds the lease, and an answer is written to the
// browser's storage before it is sent, under a key that makes sending it again harmless.

import { element, showContent } from "./content.js";
import { offerChoices } from "./keys.js";

const RETRY_MS = 2000;
const IDLE_MS = 10_000; // between requests for work while there is none
const REDIRECT_MS = 3000; // to see the code first
const EXTEND_MS = 60_000; // between extensions of a lease that is being worked on

const WAIT = ["No task for you right now", "This page will check again by itself."];
const NO_WORK = {
  finished: ["All done", "Every task is finished. Thank you."],
  already_seen: ["You have done all that you can", "The rest needs other people. Thank you."],
  budget_spent: ["That is all for now", "This project has spent its budget. Thank you."],
  paused: ["The work is paused", "This page will go on when it resumes."],
  suspended: ["You cannot take more tasks", "Your work here has been stopped. Ask whoever sent you the link."],
  place_lost: ["Your place has gone to someone else", "You were away for too long. The answers that you gave will be paid."],
  daily_cap: ["That is all for today", "You have reached the daily limit. It lifts at midnight UTC."],
};
const ENDINGS = {
  completed: ["You have finished", "Thank you."],
  screened_out: ["This is as far as you can go", "Thank you for trying."],
};

const $ = (selector) => document.querySelector(selector);
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
const project = $("#desk").dataset.project;

// A tab keeps its own token, so that two workers can share a browser. A new tab goes on as the last of them.
const tokenKey = `crowdroute ${project}`;
const token = location.hash.match(/^#(cr_worker_[\w-]+)/)?.[1] ?? sessionStorage.getItem(tokenKey) ?? localStorage.getItem(tokenKey);
history.replaceState(null, "", location.pathname);
addEventListener("hashchange", () => location.hash.startsWith("#cr_") && location.reload());

const stored = (storage, name) => ({
  get: () => JSON.parse(storage.getItem(`${name} ${token}`)),
  set: (value) => (value ? storage.setItem(`${name} ${token}`, JSON.stringify(value)) : storage.removeItem(`${name} ${token}`)),
});
const unsent = stored(localStorage, "unsent");
const readVersion = stored(localStorage, "instructions");
const last = stored(sessionStorage, "last"); // the task that Undo goes back to, and what was said

let shown = null; // the assignment on the page
let extendedAt = 0;
let idleTimer;

class Refusal extends Error {}

// Tries until there is a reply. Every request here is safe to repeat.
async function call(method, path, body) {
  for (let tries = 0; ; tries++) {
    try {
      const reply = await fetch(`/v1/projects/${project}/${path}`, {
        method,
        body: body && JSON.stringify(body),
        headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
        signal: AbortSignal.timeout(20_000),
      });
      if (reply.status < 500 && reply.status !== 429) {
        const content = await reply.json();
        if (tries) warn("");
        if (reply.ok) return content;
        throw Object.assign(new Refusal(content.detail), { status: reply.status });
      }
    } catch (error) {
      if (error instanceof Refusal) throw error;
    }
    warn(`No connection. ${unsent.get() ? "Your answer is safe, and will be sent when it is back." : "Trying again…"}`);
    await sleep(RETRY_MS);
  }
}

async function resume() {
  const answer = unsent.get();
  if (answer) return send(answer);
  const [held] = (await call("GET", "assignments?limit=1")).items;
  const leased = held ? { assignments: [held] } : await call("POST", "assignments", {});
  offer(leased.assignments[0], leased.reason);
}

async function send(answer) {
  let receipt;
  try {
    receipt = await call("POST", "answers", answer);
    warn(receipt.counted || answer.skip ? "" : "Your last answer came after the task had closed, and was not paid.");
  } catch (refusal) {
    if (refusal.status === 401) throw refusal;
    warn(refusal.status === 409 ? "It is too late to change that answer, so the first one stands." : refusal.message);
  }
  unsent.set(null);
  if (receipt && (!receipt.next || receipt.next.status === "open")) offer(receipt.next, receipt.reason);
  else await resume();
}

function reply(said) {
  if (!shown) return;
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const answer = { assignment: shown.id, ...said, next: true, idempotency_key: key };
  try {
    unsent.set(answer);
    last.set({ assignment: shown, said });
  } catch {
    last.set(null); // its content is too large to keep
  }
  shown = null;
  $("#desk").inert = true;
  run(() => send(answer));
}

function offer(assignment, reason) {
  if (Object.hasOwn(ENDINGS, reason ?? "")) return run(() => showEnding(...ENDINGS[reason]));
  if (assignment) showTask(assignment);
  else {
    showMessage(...(NO_WORK[reason] ?? WAIT));
    idleTimer = setTimeout(() => run(resume), IDLE_MS);
  }
  $("#undo").hidden = !last.get();
  run(showEarnings);
}

// `earlier` is what was said before, if this is a correction.
function showTask(assignment, earlier) {
  const { question } = (shown = assignment);
  const replies = question.kind === "yes_no"
    ? [["Yes", { yes: true }], ["No", { yes: false }]]
    : question.labels.map((label) => [label, { label }, Object.hasOwn(question.descriptions, label) && question.descriptions[label]]);
  const choices = replies.map(([name, said, description]) => {
    const choice = element("button", { className: "choice", onclick: () => reply(said) }, element("span", {}, name));
    if (JSON.stringify(said) === JSON.stringify(earlier)) choice.append(element("small", {}, "Your answer"));
    if (description) choice.append(element("small", {}, description));
    return choice;
  });
  setView({ task: true, skip: !earlier, keep: Boolean(earlier) });
  showInstructions(question);
  showContent($("#task .content"), assignment.data);
  $("#task h1").textContent = question.text;
  $("#task .choices").replaceChildren(...choices);
  $("#task .content").focus({ preventScroll: true });
  offerChoices($("#task .choices"));
  scrollTo(0, 0);
  extendedAt = Date.now();
}

function showInstructions({ instructions, guidelines_version: version }) {
  const read = readVersion.get();
  const hasChanged = read && version > read;
  $("#instructions").hidden = !(instructions || hasChanged);
  $("#instructions p").textContent = instructions || "Look over the labels before you answer.";
  $("#instructions summary").textContent = hasChanged ? "The instructions have changed" : "Instructions";
  if (version > (read ?? 0)) {
    $("#instructions").open = true;
    readVersion.set(version);
  } else if (matchMedia("(max-width: 40rem)").matches) $("#instructions").open = false; // or they would fill the screen
}

function showMessage(heading, text) {
  shown = null;
  setView({ message: true });
  $("#message h1").textContent = heading;
  $("#message p").textContent = text;
}

// For someone who came by a public link.
async function showEnding(heading, text) {
  const { code, redirect_url: url } = await call("GET", "participation");
  showMessage(heading, `${text} Your code is `);
  $("#message p").append(element("b", { id: "code" }, code));
  await showEarnings();
  if (!url) return;
  $("#message p").append(element("a", { href: url, className: "block" }, "Hand it in"));
  idleTimer = setTimeout(() => location.assign(url), REDIRECT_MS);
}

function setView(visible) {
  clearTimeout(idleTimer);
  for (const id of ["task", "message", "instructions", "skip", "keep", "undo"]) $(`#${id}`).hidden = !visible[id];
  $("#desk").inert = false;
}

async function showEarnings() {
  const [{ answers, promised, earned }] = (await call("GET", "earnings")).items;
  const amount = earned.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 6 });
  const of = promised === null ? "" : ` of ${promised.toLocaleString("en")}`;
  $("#earnings").textContent = `${answers.toLocaleString("en")}${of} answered · ${amount} earned`;
}

function warn(text) {
  $("#warning").textContent = text;
  $("#warning").hidden = !text;
}

function run(work) {
  work().catch((error) => {
    const isLink = [401, 403].includes(error.status);
    showMessage(isLink ? "This link does not work" : "Something went wrong", isLink ? "Ask for a new one." : error.message);
  });
}

// Someone who is still at work keeps their task. If they are too late, their answer is still taken.
function extend() {
  if (!shown || !$("#keep").hidden || Date.now() - extendedAt < EXTEND_MS) return;
  extendedAt = Date.now();
  call("POST", `assignments/${shown.id}/extend`, {}).catch(() => {});
}

for (const activity of ["pointermove", "keydown", "scroll", "timeupdate"]) addEventListener(activity, extend, true);
$("#skip").onclick = () => reply({ skip: true });
$("#keep").onclick = () => run(resume);
$("#undo").onclick = () => showTask(last.get().assignment, last.get().said);

if (token) {
  for (const storage of [sessionStorage, localStorage]) storage.setItem(tokenKey, token);
  run(resume);
} else showMessage("This link is incomplete", "Open the whole link that you were sent.");
