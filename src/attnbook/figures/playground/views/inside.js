// Inside: every head as a small map, and one of them opened.

/** @type {Record<Kind, string>} */
const READS = {
  encoder: "the source reads itself",
  decoder: "the output reads its past",
  cross: "the output reads the source",
};

/** @param {Layer} layer @param {number} h */
const headId = (layer, h) => `${layer.kind}-${layer.number}-${h + 1}`;

/** @param {Layer} layer @param {number} h */
const headName = (layer, h) =>
  `${KINDS[layer.kind]} attention, layer ${layer.number}, head ${h + 1}`;

/**
 * A stack for each kind of attention, with a row for each layer and a place for each head.
 * @param {Layer[]} layers
 * @param {(layer: Layer, h: number) => Child} drawHead
 */
function stacks(layers, drawHead) {
  const kinds = [...new Set(layers.map((layer) => layer.kind))];
  /** @param {Layer} layer */
  const row = (layer) =>
    box(
      "layer",
      html("span", {}, String(layer.number)),
      layer.heads.map((_, h) => drawHead(layer, h)),
    );
  return box(
    "stacks",
    kinds.map((kind) =>
      box(
        "stack",
        html("b", {}, KINDS[kind]),
        html("small", {}, READS[kind]),
        layers.filter((layer) => layer.kind === kind).map(row),
      ),
    ),
  );
}

/** @param {Panel} panel @param {Scene} scene */
function insideView({ trace }, scene) {
  const all = trace.layers.flatMap((layer) => layer.heads.map((_, h) => ({ layer, h })));
  if (!all.length) return [hint("This model has no attention.")];
  const open = all.find(({ layer, h }) => headId(layer, h) === scene.state.head) ?? all[0];

  /** @param {Layer} layer @param {number} h */
  const opener = (layer, h) =>
    html(
      "button",
      {
        type: "button",
        class: "head",
        "aria-label": headName(layer, h),
        "aria-pressed": layer === open.layer && h === open.h,
        onclick: ({ currentTarget, pointerType }) => {
          scene.change({ head: headId(layer, h), key: -1 });
          // On a phone the opened head is far below. The keyboard's focus must stay in view.
          const opened = currentTarget.closest(".panel").querySelector(".opened .heat-map");
          if (pointerType) opened.scrollIntoView({ block: "nearest", behavior: "smooth" });
        },
      },
      smallMap(layer.heads[h].weights),
    );
  return [
    all.length > 1 && hint("A row for each layer, and a map for each head. Touch one to open it."),
    all.length > 1 && stacks(trace.layers, opener),
    openedHead(trace, open.layer, open.h, scene),
  ];
}

/** @param {Trace} trace @param {Layer} layer @param {number} h @param {Scene} scene */
function openedHead({ source, target }, layer, h, { state, width, change }) {
  const head = layer.heads[h];
  const read = ["[start]", ...target.slice(0, -1)];
  const queries = { encoder: source, decoder: read, cross: target }[layer.kind];
  const keys = layer.kind === "decoder" ? read : source;
  const query = queries[state.query] ? state.query : sharpestRow(head.weights);
  const visible = layer.kind === "decoder" ? keys.slice(0, query + 1) : keys;
  const key = visible[state.key] ? state.key : argmax(head.weights[query]);

  const frame = { rows: queries, columns: keys, row: query, column: -1, width: halfOf(width) };
  const map = heatMap(head.weights, frame, (i, j) => change({ query: i < 0 ? query : i, key: j }));
  const chips = queries.map((label, i) =>
    button(label, () => change({ query: i, key: -1 }), {
      class: "chip query",
      "aria-pressed": i === query,
    }),
  );
  const asks = layer.kind === "cross" ? "the step that writes" : "the piece";
  const choose = (/** @type {number} */ j) => change({ key: j });
  return box(
    "opened",
    pair(
      width,
      part(headName(layer, h), map),
      part(
        "Follow one query",
        hint(
          `Each row of the map is one query. Below is the query of ${asks} “${queries[query]}”.`,
        ),
        box("buttons", chips),
        arithmetic(layer, head, query, key, visible),
      ),
    ),
    lookupTable(head, query, key, visible, choose),
  );
}

/**
 * The query to begin with. The first and the last are seldom the interesting ones.
 * @param {Table} weights
 */
const sharpestRow = (weights) =>
  argmax(weights.map((row, i) => (i > 0 && i < weights.length - 2 ? Math.max(...row) : 0)));
