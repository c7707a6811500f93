// Selects among headlines that were worked out in Python. Nothing is calculated here.
const form = document.getElementById("what-if");
const controls = [...form.querySelectorAll("input")];
const value = (control) => control.dataset.values.split(" ")[control.value];

function show() {
  const moved = controls.filter((control) => control.value !== control.defaultValue);
  const stored = document.getElementById(`at-${controls.map((control) => control.value).join("-")}`);
  document.getElementById("other").replaceChildren(moved.length ? stored.content.cloneNode(true) : "");
  document.body.classList.toggle("moved", moved.length > 0);
  // The headline may be out of sight, so it is repeated beside the controls.
  const words = [...stored.content.querySelectorAll("h2, .finding")].map((part) => part.textContent);
  document.getElementById("echo").textContent = words.join(" ");
  for (const control of controls) {
    control.setAttribute("aria-valuetext", value(control));
    control.parentNode.querySelector("output").textContent = value(control);
    control.parentNode.classList.toggle("moved", moved.includes(control));
  }
  const changes = moved.map((control) => `${control.labels[0].textContent} is ${value(control)}`);
  document.getElementById("moved").textContent = `What if ${changes.join(" and ")}?`;
}

form.addEventListener("input", () => {
  const summary = document.getElementById("summary");
  document.body.style.setProperty("--stated", `${summary.offsetHeight}px`);
  const top = form.getBoundingClientRect().top;
  show();
  scrollBy(0, form.getBoundingClientRect().top - top); // the controls stay under the reader's hand
});
form.addEventListener("reset", () => setTimeout(show));
form.hidden = false;
show();
