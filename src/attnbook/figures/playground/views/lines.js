// The two sentences, with a line for each weight. They lie in rows if they fit, and else in columns.

const CHIP_HEIGHT = 28;

/** @typedef {{x: number, y: number, width: number}} Chip Its centre, and its width. */

/** @param {string} label */
const chipWidth = (label) => Math.max(26, Math.ceil(widthOf(label, 14)) + 14);

/**
 * The mean weights of the heads that read the source, in one layer or in all.
 * @param {Trace} trace
 * @param {number} number
 * @returns {Table}
 */
function sourceWeights({ layers, source, target }, number = 0) {
  const cross = layers.filter((layer) => layer.kind === "cross");
  const heads = cross[number - 1]?.heads ?? cross.flatMap((layer) => layer.heads);
  return target.map((_, i) =>
    source.map((_, j) => heads.reduce((sum, { weights }) => sum + weights[i][j] / heads.length, 0)),
  );
}

/** @param {number[][]} widths Of each sentence's chips. @param {number} room */
function inRows(widths, room) {
  const totals = widths.map((row) => row.reduce((sum, width) => sum + width));
  const longest = (/** @type {number} */ gap) =>
    Math.max(...totals.map((total, side) => total + gap * widths[side].length));
  if (longest(3) > room) return null;
  const used = Math.min(room, longest(28));
  const chips = widths.map((row, side) => {
    const gap = (used - totals[side]) / row.length;
    let end = (room - used) / 2;
    return row.map((width) => {
      end += gap + width;
      return { x: end - (gap + width) / 2, y: side ? 150 : 34, width };
    });
  });
  /** @param {Chip} a @param {Chip} b */
  const curve = (a, b) => `M${a.x} 48C${a.x} 92 ${b.x} 92 ${b.x} 136`;
  return { chips, curve, height: 184, shape: "rows" };
}

/** @param {number[][]} widths @param {number} room */
function inColumns(widths, room) {
  const height = (CHIP_HEIGHT + 4) * Math.max(...widths.map((column) => column.length));
  const [first, second] = widths.map((column) => Math.max(...column));
  const gap = Math.max(24, Math.min(200, room - first - second - 72)); // a weight stands each side
  const left = (room + first - second - gap) / 2;
  const [middle, right] = [left + gap / 2, left + gap];
  const chips = widths.map((column, side) =>
    column.map((width, i) => {
      const x = side ? right + width / 2 : left - width / 2;
      return { x, y: ((i + 0.5) * height) / column.length, width };
    }),
  );
  /** @param {Chip} a @param {Chip} b */
  const curve = (a, b) => `M${left} ${a.y}C${middle} ${a.y} ${middle} ${b.y} ${right} ${b.y}`;
  return { chips, curve, height, shape: "columns" };
}

/** @param {Trace} trace @param {Table} weights @param {Scene} scene */
function lines({ source, target }, weights, { state, width, change, preview }) {
  const widths = [source.map(chipWidth), target.map(chipWidth)];
  const { chips, curve, height, shape } = inRows(widths, width) ?? inColumns(widths, width);
  const step = state.step < target.length ? state.step : -1;
  const word = state.word < source.length ? state.word : -1;

  const links = weights.flatMap((row, i) =>
    row.map((weight, j) => {
      if (weight < 0.03) return null;
      const isFaint = (step >= 0 && i !== step) || (word >= 0 && j !== word);
      return svg("path", {
        class: "link",
        d: curve(chips[0][j], chips[1][i]),
        "stroke-width": 0.6 + 7 * weight,
        opacity: Math.min(1, 0.08 + 1.2 * weight) * (isFaint ? 0.12 : 1),
      });
    }),
  );

  /** @param {0 | 1} side @param {string} label @param {number} i */
  function chip(side, label, i) {
    const { x, y, width } = chips[side][i];
    const touched = side ? { step: i, word: -1 } : { step: -1, word: i };
    const weight = side ? weights[i][word] : weights[step]?.[i];
    const reading = weight >= 0.005 && html("small", {}, percent(weight));
    return button([label, reading], () => change(touched), {
      class: `chip ${side ? "target" : "source"}`,
      style: `left: ${x - width / 2}px; top: ${y - CHIP_HEIGHT / 2}px; width: ${width}px; --p: ${weight ?? 0}`,
      "aria-pressed": i === (side ? step : word),
      onpointermove: (event) => event.pointerType === "mouse" && preview(touched),
      onpointerleave: () => preview({}),
    });
  }

  const onclick = () => change({ step: -1, word: -1 });
  return html(
    "div",
    { class: `lines ${shape}` },
    svg("svg", { width, height, "aria-hidden": true, onclick }, links),
    source.map((label, j) => chip(0, label, j)),
    target.map((label, i) => chip(1, label, i)),
  );
}

/** The front page's view. @param {Panel} panel @param {Scene} scene */
const linesView = ({ trace }, scene) => [
  lines(trace, sourceWeights(trace), scene),
  hint("A line shows where the model looked as it wrote. Touch a word to see its weights."),
];
