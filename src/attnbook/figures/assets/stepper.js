// Brings each .attn-stepper on the page to life. Tokens only ever enter the page as text nodes.
(() => {
  /** @typedef {number[][]} Table */
  /** @typedef {Record<"scores" | "weights" | "values" | "contexts", Table>} Tables */
  /** @typedef {Tables & {source: string[], target: string[], width: number}} Data */

  /** @param {string} tag @param {object} attributes @param {(Node | string)[]} children */
  function element(tag, attributes = {}, ...children) {
    const node = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  }

  /** @param {Table} table @param {(x: number) => number} size */
  const largest = (table, size) => table.flat().reduce((most, x) => Math.max(most, size(x)), 1e-9);
  /** @param {Node[]} cells */
  const row = (...cells) => element("div", { class: "attn-row", role: "row" }, ...cells);
  /** @param {string} role @param {(Node | string)[]} children */
  const cell = (role, ...children) => element("div", { role }, ...children);

  /**
   * A number, and a bar from zero to it on a track that runs from `low` to `high`.
   * @param {string} kind @param {number} low @param {number} high @param {number} digits
   */
  function meter(kind, low, high, digits) {
    const number = element("span", { class: "attn-number" });
    const bar = element("span", { class: "attn-bar" });
    const track = element("span", { class: "attn-track" }, bar);
    /** @param {number} length */
    const percent = (length) => `${(100 * length) / (high - low)}%`;
    return {
      node: element("div", { class: `attn-meter ${kind}`, role: "cell" }, number, track),
      /** @param {number} value */
      set(value) {
        number.textContent = value
          .toFixed(digits)
          .replace(/^-(?=[0.]+$)/, "")
          .replace("-", "−");
        bar.style.left = percent(Math.min(value, 0) - low);
        bar.style.width = percent(Math.abs(value));
      },
    };
  }

  /** @param {number[]} components @param {number} limit */
  function vector(components, limit) {
    const bars = components.map(() => element("span"));
    const node = element("div", { class: "attn-vector", role: "img" }, ...bars);
    /** @param {number[]} values */
    function set(values) {
      values.forEach((value, k) => (bars[k].style.transform = `scaleY(${value / limit})`));
      node.setAttribute("aria-label", values.map((value) => value.toFixed(1)).join(", "));
    }
    set(components);
    return { node, set };
  }

  /** @param {Data} data */
  function lookupTable({ source, scores, weights, values, contexts }) {
    const [lowScore, highScore] = [-largest(scores, (x) => -x), largest(scores, (x) => x)];
    const valueLimit = largest(values, Math.abs);
    const positions = source.map((token, j) => ({
      token,
      score: meter("attn-score", lowScore, highScore, 1),
      weight: meter("attn-weight", 0, 1, 2),
      value: vector(values[j], valueLimit),
    }));
    const context = vector(contexts[0], valueLimit);
    const headings = ["Source", "Score", "Weight", "Value"];
    const total = row(
      cell("rowheader", "Context"),
      cell("cell"),
      cell("cell"),
      cell("cell", context.node),
    );
    total.classList.add("attn-total");
    const node = element(
      "div",
      { class: "attn-grid", role: "table", "aria-label": "The lookup at this step" },
      row(...headings.map((heading) => cell("columnheader", heading))),
      ...positions.map(({ token, score, weight, value }) =>
        row(cell("rowheader", token), score.node, weight.node, cell("cell", value.node)),
      ),
      total,
    );
    /** @param {number} step */
    function show(step) {
      positions.forEach(({ score, weight, value }, j) => {
        score.set(scores[step][j]);
        weight.set(weights[step][j]);
        value.node.style.opacity = String(0.25 + 0.75 * weights[step][j]);
      });
      context.set(contexts[step]);
    }
    return { node, show };
  }

  /** @param {Element} figure */
  function start(figure) {
    /** @type {Data} */
    const data = JSON.parse(figure.getAttribute("data-figure") ?? "");
    const { source, target, weights } = data;
    const table = lookupTable(data);
    /** @param {string} label */
    const button = (label) => element("button", { type: "button" }, label);
    const tokens = target.map(button);
    const [back, next] = ["Back", "Next"].map(button);
    const range = { type: "range", min: 1, max: target.length, "aria-label": "Step" };
    const slider = /** @type {HTMLInputElement} */ (element("input", range));
    slider.autocomplete = "off"; // or the browser's Back would restore the thumb, but not the picture
    const status = element("div", { class: "attn-status", role: "status" });

    let step = 0;
    /** @param {number} wanted */
    function show(wanted) {
      step = Math.max(0, Math.min(wanted, target.length - 1));
      slider.valueAsNumber = step + 1;
      // aria-disabled, because a disabled button would drop the keyboard's focus.
      back.ariaDisabled = String(step === 0);
      next.ariaDisabled = String(step === target.length - 1);
      tokens.forEach((token, i) => {
        token.setAttribute("aria-current", String(i === step));
        token.classList.toggle("attn-unwritten", i > step);
      });
      const favourite = source[weights[step].indexOf(Math.max(...weights[step]))];
      status.textContent =
        `Step ${step + 1} of ${target.length}: to write “${target[step]}”, ` +
        `the decoder gives the largest weight to “${favourite}”.`;
      table.show(step);
    }

    tokens.forEach((token, i) => token.addEventListener("click", () => show(i)));
    back.addEventListener("click", () => show(step - 1));
    next.addEventListener("click", () => show(step + 1));
    slider.addEventListener("input", () => show(slider.valueAsNumber - 1));

    const note =
      `Each vector shows the first ${data.values[0].length} of its ${data.width} components. ` +
      "A value fades as its weight falls; the context is their weighted sum.";
    const live = element(
      "div",
      { class: "attn-live" },
      element(
        "div",
        { class: "attn-tokens", role: "group", "aria-label": "Target tokens" },
        ...tokens,
      ),
      element("div", { class: "attn-controls" }, back, slider, next),
      status,
      table.node,
      element("div", { class: "attn-note" }, note),
    );
    // Arrow keys move the slider here; the page around must not take them for its own shortcuts.
    slider.addEventListener("keydown", (event) => event.stopPropagation());
    show(0);
    figure.prepend(live);
  }

  for (const figure of document.querySelectorAll(".attn-stepper")) {
    if (!figure.querySelector(".attn-live")) start(figure);
  }
})();
