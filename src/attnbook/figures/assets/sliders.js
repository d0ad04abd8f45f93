// Adds the sliders to each .attn-sliders on the page. Labels only ever enter it as text nodes.
(() => {
  /** @typedef {{numbers: number[][], rows: string[], columns: string[], note: string}} Frame */
  /** @typedef {{label: string, stops: string[], start: number}} Slider */

  /**
   * @template {keyof HTMLElementTagNameMap} Tag
   * @param {Element} parent
   * @param {Tag} tag
   */
  const add = (parent, tag, properties = {}) =>
    parent.appendChild(Object.assign(document.createElement(tag), properties));

  /** @param {HTMLTableElement} table @param {Frame} frame */
  function fill(table, { numbers, rows, columns }) {
    table.replaceChildren();
    table.style.setProperty("--columns", String(columns.length));
    rows.forEach((name, i) => {
      const row = table.insertRow();
      add(row, "th", { scope: "row", textContent: name });
      for (const x of numbers[i]) {
        const cell = add(row, "td", { title: x.toFixed(2) });
        cell.style.setProperty("--x", String(x));
        add(cell, "span");
      }
    });
    const labels = table.insertRow();
    add(labels, "td");
    for (const name of columns)
      add(add(labels, "th", { scope: "col" }), "span", { textContent: name });
  }

  /** @param {Element} figure */
  function start(figure) {
    /** @type {{sliders: Slider[], frames: Frame[]}} */
    const { sliders, frames } = JSON.parse(figure.getAttribute("data-figure") ?? "");
    const [table] = figure.getElementsByTagName("table");
    const [reading] = figure.getElementsByClassName("attn-reading");
    const panel = Object.assign(document.createElement("div"), { className: "attn-panel" });
    const controls = sliders.map(({ label, stops, start }) => {
      const row = add(panel, "label");
      add(row, "span", { textContent: label });
      const input = add(row, "input", {
        type: "range",
        min: 0,
        max: stops.length - 1,
        value: start,
      });
      input.autocomplete = "off"; // or Back would restore the thumb, but not the picture
      input.addEventListener("input", show);
      // Arrow keys move the slider here; the page around must not take them for its own shortcuts.
      input.addEventListener("keydown", (event) => event.stopPropagation());
      return { input, stops, setting: add(row, "span", { className: "attn-setting" }) };
    });

    function show() {
      let index = 0; // the frames are in the order of nested loops over the sliders
      for (const { input, stops, setting } of controls) {
        index = index * stops.length + input.valueAsNumber;
        setting.textContent = stops[input.valueAsNumber];
        input.setAttribute("aria-valuetext", setting.textContent);
      }
      fill(table, frames[index]);
      reading.textContent = frames[index].note;
    }
    figure.prepend(panel);
    show();
  }

  for (const figure of document.querySelectorAll(".attn-sliders")) {
    if (!figure.querySelector(".attn-panel")) start(figure);
  }
})();
