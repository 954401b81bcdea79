// Joining by a public link. The browser makes a secret and keeps it, so an id alone lets nobody in.

const form = document.querySelector("#join");
const { project, link } = form.dataset;
const query = new URLSearchParams(location.search);
const given = (name) => query.get(form.dataset[name])?.match(/^[^{$].*/)?.[0]; // not a placeholder left unfilled
const [participant, submission] = [given("participant"), given("submission")];

const key = (name, id) => `${name} ${link} ${id ?? ""}`;
const goOn = (token) => location.replace(`/label/${project}#${token}`);

function refuse(text) {
  Object.assign(form.querySelector("[role=alert]"), { textContent: text, hidden: false });
}

async function join() {
  const id = participant ?? form.elements.participant?.value.trim();
  const secret = localStorage.getItem(key("secret", id)) ?? crypto.getRandomValues(new BigUint64Array(4)).join("-");
  localStorage.setItem(key("secret", id), secret);
  const reply = await fetch(`/v1/projects/${project}/join/${link}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ participant: id, submission, secret, consent: true }),
  });
  const content = await reply.json();
  if (!reply.ok) return refuse(reply.status === 422 ? "That does not look like your id." : content.detail);
  for (const each of [id, participant]) localStorage.setItem(key("token", each), content.token);
  goOn(content.token);
}

form.onsubmit = (event) => {
  event.preventDefault();
  join().catch(() => refuse("There is no connection, or this browser keeps no data. Please try again."));
};

const token = localStorage.getItem(key("token", participant));
if (token) goOn(token);
else if (submission === "ASSIGNMENT_ID_NOT_AVAILABLE") {
  form.querySelector("button")?.remove();
  refuse("Accept the HIT first.");
} else if (!participant && form.elements.participant) {
  form.querySelector("#id").hidden = false;
  form.elements.participant.required = true;
}
