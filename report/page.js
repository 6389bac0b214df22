const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const sourcesOf = (element) => element.dataset.from.split(" ").filter(Boolean);
const rows = all("[data-from]");

// Marks all that shares a source with the chosen row, and scrolls the other panes to it.
function select(chosen) {
  const wanted = new Set(sourcesOf(chosen));
  for (const row of rows) {
    row.classList.toggle("marked", sourcesOf(row).some((source) => wanted.has(source)));
  }
  for (const pane of all(".scroll")) {
    const first = pane.querySelector(".marked");
    if (first && !pane.contains(chosen)) pane.scrollTop = first.offsetTop - pane.clientHeight / 4;
  }
  document.getElementById("selection").textContent = [...wanted].map((source) => sources[source]).join(", ");
}

function unfoldLinked() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

const kernels = all("#running > details");
document.addEventListener("click", (event) => {
  const row = event.target.closest("[data-from]");
  if (row) select(row);
});
document.getElementById("slowest")?.addEventListener("change", (event) => {
  const order = event.target.checked ? kernels.toSorted((a, b) => b.dataset.time - a.dataset.time) : kernels;
  for (const kernel of order) kernel.parentNode.append(kernel);
});
document.getElementById("unfold").addEventListener("change", (event) => {
  for (const kernel of kernels) kernel.open = event.target.checked;
});
addEventListener("hashchange", unfoldLinked);
unfoldLinked();
