// Makes the forms forgiving. Each of them also works without this script.
const SECOND_CLICK_MS = 1000;
const MOST_PASTED_CHARACTERS = 300_000; // A log says what went wrong near its end.

// A reload of a page that answered a form then shows the form again, and does not send it again.
const address = document.querySelector("main").dataset.address;
if (address) history.replaceState(null, "", address);

let lastSent = { button: null, time: 0 };
let hasUnsavedWords = false;

document.addEventListener("submit", (event) => {
  const isSecondClick = event.submitter === lastSent.button && Date.now() - lastSent.time < SECOND_CLICK_MS;
  if (event.target.method === "post" && isSecondClick) event.preventDefault();
  lastSent = { button: event.submitter, time: Date.now() };
  hasUnsavedWords = false;
});

for (const form of document.querySelectorAll("form[data-warns-on-leaving]")) {
  form.addEventListener("input", () => (hasUnsavedWords = true));
}
addEventListener("beforeunload", (event) => hasUnsavedWords && event.preventDefault());

for (const box of document.querySelectorAll("textarea[data-enter-submits]")) {
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    box.form.requestSubmit(box.form.querySelector("button"));
  });
  box.form.addEventListener("submit", () => (box.value = box.value.slice(-MOST_PASTED_CHARACTERS)));
}

// Another engine has other recipes, and each recipe has its own settings. What was typed stays where it still fits.
const calculation = document.getElementById("calculation");
let latestChange = 0;
calculation?.addEventListener("change", async (event) => {
  if (!["engine", "task"].includes(event.target.name)) return;
  const change = ++latestChange;
  const asked = new URLSearchParams({ engine: calculation.elements.engine.value, task: calculation.elements.task.value });
  const page = new DOMParser().parseFromString(await (await fetch(`/new?${asked}`)).text(), "text/html");
  if (change !== latestChange || !page.getElementById("calculation")) return;
  const typed = new FormData(calculation);
  for (const part of calculation.querySelectorAll("[data-depends]")) {
    if (part === event.target) continue;
    part.replaceChildren(...page.getElementById(part.id).childNodes);
    for (const field of part.querySelectorAll("[name]")) {
      field.value = typed.get(field.name) ?? "";
      if (field.selectedIndex < 0) field.selectedIndex = 0;
    }
  }
  const wanted = asked.get("task");
  calculation.elements.task.value = [...calculation.elements.task.options].some((one) => one.value === wanted) ? wanted : "eos";
  calculation.elements.structure.placeholder = page.querySelector("[name=structure]").placeholder;
});
