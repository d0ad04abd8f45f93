// The parts round a view: the choice of model, the translation, the examples and the tabs.

/** @type {Record<string, string>} */
const MODELS = { transformer: "Transformer", bahdanau: "Bahdanau", both: "Both" };

/** @type {Record<string, string>} */
const TABS = { look: "Where it looked", inside: "Inside", break: "Break it", steer: "Steer it" };

/** @type {Record<string, (panel: Panel, scene: Scene) => Child[]>} */
const VIEWS = {
  lines: linesView,
  look: lookView,
  inside: insideView,
  break: breakView,
  steer: steerView,
};

/** @typedef {{sentences: string[], notes: string[], panels: Panel[]}} Found */

/** @param {Found} found @param {State} state @param {boolean} isBusy */
function translations({ panels }, state, isBusy) {
  const models = modelsIn(state);
  return models.map((model) => {
    const text = panels.find((panel) => panel.model === model)?.translation;
    const label = models.length > 1 ? `${MODELS[model]}'s translation` : "Translation";
    return box(
      "translation",
      html("span", { class: "label" }, label),
      html("output", { lang: "fr", "aria-label": label, "aria-busy": isBusy }, text),
    );
  });
}

/** @param {Record<string, Engine>} engines */
function progressBars(engines) {
  return Object.entries(engines).map(
    ([model, { progress }]) =>
      progress !== null &&
      html(
        "label",
        { class: "loading" },
        `Loading the ${MODELS[model]} model`,
        html("progress", { value: progress }),
      ),
  );
}

/**
 * @param {Example[]} examples
 * @param {string} text
 * @param {Example | null} opened
 * @param {(example: Example) => void} choose
 */
function exampleRow(examples, text, opened, choose) {
  // What to notice stays while the reader reorders the words, and may be false of any others.
  const bag = (/** @type {string} */ line) => line.toLowerCase().match(/\w+/g)?.sort().join();
  const chosen = opened && bag(opened.settings.text) === bag(text) ? opened : null;
  return box(
    "examples",
    buttonRow(
      "Examples",
      examples.map((example) => toggle(example.title, example === chosen, () => choose(example))),
    ),
    html("div", { class: "notice", role: "status" }, chosen?.notice),
  );
}

/** @param {string[]} views @param {Scene} scene */
function tabs(views, { state, change }) {
  const shown = Object.keys(TABS).filter((view) => views.includes(view));
  return html(
    "div",
    { class: "tabs", role: "group", "aria-label": "View" },
    shown.map((view) => toggle(TABS[view], view === state.view, () => change({ view }))),
  );
}

/** @param {string[]} sentences @param {Scene} scene */
function sentenceRow(sentences, { state, change }) {
  /** @type {[number, string][]} */
  const options = sentences.map((_, i) => [i, String(i + 1)]);
  const shown = Math.min(state.sentence, sentences.length - 1);
  return oneOf("Show sentence", options, shown, (sentence) => change({ ...NEW_TEXT, sentence }));
}

/** Two models stand side by side if there is room. @param {Panel[]} panels @param {Scene} scene */
function viewOf(panels, scene) {
  const isPair = panels.length > 1;
  const own = isPair ? { ...scene, width: halfOf(scene.width) } : scene;
  const drawn = panels.map((panel) =>
    box(
      "panel",
      isPair && box("model-name", MODELS[panel.model]),
      VIEWS[scene.state.view](panel, own),
    ),
  );
  return isPair ? pair(scene.width, ...drawn) : box("", drawn);
}
