// Selects among headlines that were worked out in Python. Nothing is calculated here.
const { settings, words } = JSON.parse(document.getElementById("settings").textContent);
const form = document.getElementById("what-if");
const banner = document.getElementById("moved");
const controls = [...form.querySelectorAll("input")];
let moved = []; // the earliest first

function show() {
  const stored = () => settings[controls.map((control) => control.value).join()];
  while (!stored()) {
    const earliest = moved.shift();
    earliest.value = earliest.defaultValue;
  }
  const [caveat, tone, ...texts] = stored().map((number) => words[number]);
  document.getElementById("headline").className = tone;
  document.querySelectorAll("[data-slot]").forEach((slot, n) => (slot.textContent = texts[n]));
  // On a small screen the headline is out of sight, so it is repeated beside the controls.
  document.getElementById("echo").textContent = [caveat, ...texts.slice(0, 2)].join(" ");

  const value = (control) => control.dataset.values.split(" ")[control.value];
  for (const control of controls) {
    control.setAttribute("aria-valuetext", value(control));
    control.parentNode.querySelector("output").textContent = value(control);
    control.parentNode.classList.toggle("moved", moved.includes(control));
  }
  banner.hidden = !moved.length;
  const changes = moved.map((control) => `${control.parentNode.firstChild.textContent} is ${value(control)}`);
  banner.textContent = `${caveat} What if ${changes.join(" and ")}?`;
}

form.addEventListener("input", ({ target }) => {
  moved = [...moved.filter((control) => control !== target), target];
  moved = moved.filter((control) => control.value !== control.defaultValue);
  show();
});
form.addEventListener("reset", (event) => {
  event.preventDefault();
  for (const control of moved.splice(0)) control.value = control.defaultValue;
  show();
});
form.hidden = false;
show();
