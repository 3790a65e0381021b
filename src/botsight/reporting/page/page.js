const byId = (id) => document.getElementById(id);
const steps = JSON.parse(byId("steps").textContent);

function applyThreshold() {
  const step = steps[byId("slider").value];
  byId("slider").setAttribute("aria-valuetext", step.threshold);
  for (const name of ["threshold", "precision", "recall"]) byId(name).value = step[name].toFixed(3);
  byId("wrong").value = step.wrong.toFixed(1);
  for (const box of document.querySelectorAll("#gallery [data-score]")) {
    box.classList.toggle("below", Number(box.dataset.score) < step.threshold);
  }
}

function applyFilters() {
  const passes = (filter, value) => ["", value].includes(byId(`by-${filter}`).value);
  const figures = [...byId("gallery").children];
  for (const figure of figures) {
    const mistakes = JSON.parse(figure.dataset.mistakes);
    const wanted = mistakes.some(([kind, name]) => passes("kind", kind) && passes("class", name));
    figure.hidden = !(wanted && passes("session", figure.dataset.session));
  }
  byId("shown").value = figures.filter((figure) => !figure.hidden).length;
}

byId("slider").addEventListener("input", applyThreshold);
for (const select of document.querySelectorAll("select")) select.addEventListener("change", applyFilters);
applyThreshold();
applyFilters();
