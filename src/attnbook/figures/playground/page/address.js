// The playground's state, kept after the # of its address. That part is never sent to a server.

/** @param {Settings} settings @returns {State} */
function firstState({ text, views, beam, recorded }) {
  const models = Object.keys(recorded);
  const model = models.length > 1 ? "both" : models[0];
  return { text, model, view: views[0], beam, layer: 0, head: "", ...UNCHANGED, ...NEW_TEXT };
}

/** What has no meaning in another sentence. */
const NEW_TEXT = { sentence: 0, step: -1, word: -1, query: -1, key: -1, picks: [], drag: [] };

/**
 * The text and the model are always written, so that a link outlives a change of the defaults.
 * @param {State} state
 * @param {State} first
 */
function toAddress(state, first) {
  const differs = (/** @type {string} */ name, /** @type {unknown} */ value) =>
    ["text", "model", "view"].includes(name) || String(value) !== String(Reflect.get(first, name));
  const settings = Object.entries(state).filter(([name, value]) => differs(name, value));
  return `#${new URLSearchParams(settings.map(([name, value]) => [name, String(value)]))}`;
}

/**
 * Anyone can write an address, so a setting that makes no sense is left as it was.
 * @param {URLSearchParams} given
 * @param {State} first
 * @returns {State}
 */
function fromAddress(given, first) {
  /** @param {"model" | "view"} name @param {string[]} choices */
  const choice = (name, choices) => choices.find((one) => one === given.get(name)) ?? first[name];
  /** @param {string} name */
  const list = (name) => given.get(name)?.split(",").filter(Boolean) ?? [];
  /** @param {number} x */
  const isIndex = (x) => Number.isInteger(x) && x >= 0;
  /** @param {string} name @returns {number} */
  const index = (name) => list(name).map(Number).find(isIndex) ?? Reflect.get(first, name);

  const [step, key, weight] = list("drag").map(Number);
  const picks = list("picks").map(Number);
  const indices = [
    "sentence",
    "step",
    "word",
    "layer",
    "query",
    "key",
    "selfWindow",
    "crossWindow",
  ];
  return {
    ...first,
    ...Object.fromEntries(indices.map((name) => [name, index(name)])),
    ...Object.fromEntries(["off", "without", "uniform"].map((name) => [name, list(name)])),
    text: given.get("text") ?? first.text,
    head: given.get("head") ?? first.head,
    model: choice("model", Object.keys(MODELS)),
    view: choice("view", Object.keys(TABS)),
    beam: BEAM_SIZES.includes(index("beam")) ? index("beam") : first.beam,
    picks: picks.every(isIndex) ? picks : [],
    drag: isIndex(step) && isIndex(key) && weight >= 0 && weight <= 1 ? [step, key, weight] : [],
  };
}
