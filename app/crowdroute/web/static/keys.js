// The keyboard: a key presses the control whose `data-key` it is, and a long list of choices can be searched.

import { element } from "./content.js";

const DIGITS = "1234567890";

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input:not([type=checkbox]), textarea, select");
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const digit = /^(Digit|Numpad)\d$/.test(event.code) && event.code.at(-1); // on some layouts, digits need Shift
  const controls = [...document.querySelectorAll("[data-key]")].filter((each) => !each.closest("[hidden]"));
  const control = controls.find((each) => each.dataset.key === event.key) ?? controls.find((each) => each.dataset.key === digit);
  if (control) {
    event.preventDefault();
    control.focus();
    control.click();
  }
});

export function offerChoices(place) {
  const choices = [...place.querySelectorAll(".choice")];
  number(choices);
  if (choices.length <= DIGITS.length) return;

  const search = element("input", { type: "search", placeholder: "Search the labels, then press Enter", ariaLabel: "Search the labels" });
  const nameOf = (choice) => choice.querySelector("span").textContent.toLowerCase();
  search.dataset.key = "/";
  search.oninput = () => {
    const typed = search.value.trim().toLowerCase();
    for (const choice of choices) choice.hidden = !nameOf(choice).includes(typed);
    number(choices);
  };
  search.onkeydown = (event) => {
    if (event.key === "Escape") search.blur();
    if (event.key !== "Enter") return;
    event.preventDefault();
    const typed = search.value.trim().toLowerCase();
    const left = choices.filter((choice) => !choice.hidden);
    const meant = left.find((choice) => nameOf(choice) === typed) ?? (left.length === 1 ? left[0] : null);
    if (meant) meant.click();
    else left[0]?.focus(); // several fit, so the next key chooses among them
  };
  place.prepend(search);
  if (matchMedia("(pointer: fine)").matches) search.focus({ preventScroll: true });
}

function number(choices) {
  let next = 0;
  for (const choice of choices) {
    const digit = choice.hidden ? undefined : DIGITS[next++];
    choice.querySelector("kbd")?.remove();
    choice.dataset.key = choice.ariaKeyShortcuts = digit ?? "";
    if (digit) choice.prepend(element("kbd", { ariaHidden: "true" }, digit));
  }
}
