// Pointing at a plot shows, in every legend, the values at that time.
const plots = [...document.querySelectorAll("svg[data-plot]")];
const readouts = [...document.querySelectorAll("output[data-values]")].map((output) => [
  output,
  JSON.parse(output.dataset.values),
]);

function point(x) {
  const [left, width, from, to, step] = JSON.parse(plots[0].dataset.plot);
  const inside = x >= left && x <= left + width;
  const elapsed = ((x - left) / width) * (to - from);
  for (const cursor of document.querySelectorAll(".cursor")) {
    cursor.style.visibility = inside ? "visible" : "hidden";
    cursor.setAttribute("transform", `translate(${x})`);
  }
  for (const [output, values] of readouts) {
    const value = values[Math.floor(elapsed / step)];
    output.textContent = inside ? (value == null ? "–" : Number(value.toPrecision(3))) : "";
  }
  for (const now of document.querySelectorAll("output.now")) {
    now.textContent = inside ? `at ${(from + elapsed).toFixed(1)} s` : "";
  }
}

for (const plot of plots) {
  plot.addEventListener("pointermove", (event) => {
    const box = plot.getBoundingClientRect();
    point(((event.clientX - box.left) / box.width) * plot.viewBox.baseVal.width);
  });
  plot.addEventListener("pointerleave", () => point(-1));
}
