// One query's real numbers, from left to right: query and keys, scores, softmax, values, sum.

/** @param {Table} vectors */
const largestIn = (vectors) => Math.max(1e-6, ...vectors.flat().map(Math.abs));

/**
 * @param {Head} head
 * @param {number} query
 * @param {number} key
 * @param {string[]} labels Of the keys that this query may see.
 * @param {(key: number) => void} choose
 */
function lookupTable({ weights, scores, queries, keys, values }, query, key, labels, choose) {
  /** @param {string} classes @param {Child[]} cells */
  const row = (classes, ...cells) =>
    html(
      "div",
      { class: classes, role: "row" },
      cells.map((cell) => html("div", { role: "cell" }, cell)),
    );
  /** @param {number} j */
  const name = (j) =>
    button(labels[j], () => choose(j), { class: "chip key", "aria-pressed": j === key });
  /** @param {number} j */
  const bar = (j) =>
    html("div", { class: "choice", style: `--p: ${weights[query][j]}` }, fixed(weights[query][j]));
  const table = { role: "table", "aria-label": "One query's lookup" };

  if (!scores || !queries || !keys || !values) {
    const rows = labels.map((_, j) => row("", name(j), bar(j)));
    return html(
      "div",
      { class: "lookup weights-only", ...table },
      row("heading", "Key", "Weight"),
      rows,
    );
  }
  const sum = values[0].map((_, c) =>
    values.reduce((total, value, j) => total + weights[query][j] * value[c], 0),
  );
  const [keySize, valueSize] = [largestIn([...keys, queries[query]]), largestIn(values)];
  /** @param {string} role @param {string} text */
  const coloured = (role, text) => html("b", { class: role }, text);
  const rows = labels.map((_, j) => {
    const value = vector(values[j], "value", valueSize);
    value.style.opacity = String(0.25 + 0.75 * (weights[query][j] / Math.max(...weights[query])));
    return row(
      "",
      name(j),
      vector(keys[j], "key", keySize),
      fixed(scores[query][j]),
      bar(j),
      value,
    );
  });
  return box(
    "part",
    html(
      "div",
      { class: "lookup", ...table },
      row("", coloured("query", "1. Query"), vector(queries[query], "query", keySize), "", "", ""),
      row(
        "heading",
        "",
        coloured("key", "2. Keys"),
        "3. Score",
        "4. Softmax",
        coloured("value", "5. Values"),
      ),
      rows,
      row("total", "", "", "", coloured("value", "6. Sum"), vector(sum, "value", valueSize)),
    ),
    hint(
      `A row of cells is a vector's first ${sum.length} numbers. More colour is larger, and a dash is negative. `,
      "The sum adds up each value times its weight. It is this head's answer to the query.",
    ),
  );
}

/**
 * How one key got its score and its weight.
 * @param {Layer} layer
 * @param {Head} head
 * @param {number} query
 * @param {number} key
 * @param {string[]} labels
 */
function arithmetic({ score, width }, { weights, scores, queries, keys }, query, key, labels) {
  if (!scores || !queries || !keys || !width) {
    return hint(
      "Only the weights were recorded: the layer is not a standard one, or the sentence is long.",
    );
  }
  /** @param {number} number */
  const signed = (number) => (number < 0 ? `(${fixed(number)})` : fixed(number));
  /** @param {number} c @param {string} sign */
  const term = (c, sign) => [
    html("span", { class: "query" }, signed(queries[query][c])),
    sign,
    html("span", { class: "key" }, signed(keys[key][c])),
  ];
  const own = scores[query][key];
  const sum =
    score === "dot"
      ? ["[", ...term(0, " × "), " + ", ...term(1, " × "), ` + …] / √${width}`]
      : ["v₁ tanh(", ...term(0, " + "), ") + v₂ tanh(", ...term(1, " + "), ") + …"];
  const total = labels.reduce((all, _, j) => all + Math.exp(scores[query][j]), 0);
  const short = (/** @type {number} */ x) =>
    x.toLocaleString("en", { maximumSignificantDigits: 3 });
  return box(
    "arithmetic",
    hint(`Its score for the key “${labels[key]}” is a sum of ${width} terms:`),
    box("formula", sum, " = ", html("b", {}, fixed(own))),
    hint("The softmax divides exp(score) by the sum of those over all keys:"),
    box(
      "formula",
      `exp(${fixed(own)}) / ${short(total)} = `,
      html("b", {}, fixed(weights[query][key])),
    ),
  );
}
