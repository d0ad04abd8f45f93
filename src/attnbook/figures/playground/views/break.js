// Break it: change the model, and compare what it writes with what it wrote before.

const WIDEST_WINDOW = 8;

/** @type {Changes} */
const UNCHANGED = { off: [], without: [], uniform: [], selfWindow: -1, crossWindow: -1, drag: [] };

/** The reader's changes, or nothing if there are none. @param {State} state */
function changesIn({ off, without, uniform, selfWindow, crossWindow, drag }) {
  const changes = { off, without, uniform, selfWindow, crossWindow, drag };
  return JSON.stringify(changes) === JSON.stringify(UNCHANGED) ? undefined : changes;
}

/**
 * Two translations, with the words marked that the second has in place of the first's.
 * @param {string} before
 * @param {string} name
 * @param {string} after
 * @param {Child} undo
 */
function comparison(before, name, after, undo) {
  const [old, fresh] = [before.split(" "), after.split(" ")];
  let next = 0;
  const words = fresh.flatMap((word) => {
    const found = old.indexOf(word, next);
    if (found >= 0) next = found + 1;
    return [found >= 0 ? word : html("mark", {}, word), " "];
  });
  return box(
    "comparison",
    html("span", { class: "label" }, "Original"),
    html("span", { lang: "fr" }, before),
    html("span", { class: "label" }, name),
    html("output", { lang: "fr", "aria-label": name }, after ? words : "(nothing at all)"),
    undo,
  );
}

/** @param {Panel} panel @param {Scene} scene */
function breakView({ trace, changed = trace }, scene) {
  const isTransformer = trace.layers.some((layer) => layer.kind === "encoder");
  const undo = button("Mend it", () => scene.change(UNCHANGED), {
    "aria-disabled": !changesIn(scene.state),
  });
  return [
    comparison(trace.text, "Changed", changed.text, undo),
    ...(isTransformer ? transformerSwitches(trace, scene) : bahdanauSwitches(changed, scene)),
    part("Where it looks now", lines(changed, sourceWeights(changed), scene)),
  ];
}

/** @param {Trace} trace @param {Scene} scene */
function transformerSwitches({ layers }, scene) {
  const { state, change } = scene;
  /** @param {"without" | "uniform"} list @param {string} item @param {string} label */
  const member = (list, item, label) =>
    toggle(label, state[list].includes(item), () => change({ [list]: toggled(state[list], item) }));
  /** @param {Layer} layer @param {number} h */
  const headSwitch = (layer, h) =>
    button(
      smallMap(layer.heads[h].weights),
      () => change({ off: toggled(state.off, headId(layer, h)) }),
      {
        class: "head",
        role: "switch",
        "aria-label": headName(layer, h),
        "aria-checked": !state.off.includes(headId(layer, h)),
      },
    );
  const kinds = Object.entries(KINDS).map(([kind, name]) => member("uniform", kind, name));
  return [
    pair(
      scene.width,
      part(
        "Take a part away",
        buttonRow(
          "Remove",
          member("without", "positions", "Positions"),
          member("without", "scale", "1/√d"),
        ),
        buttonRow("Uniform weights", kinds),
      ),
      part(
        "Limit attention to a window",
        windowSlider("Self-attention", "selfWindow", scene),
        windowSlider("Cross-attention", "crossWindow", scene),
      ),
    ),
    part("Switch heads off", box("switches", stacks(layers, headSwitch))),
  ];
}

/** @param {Trace} changed @param {Scene} scene */
function bahdanauSwitches(changed, scene) {
  const { state, change } = scene;
  const [draggedStep, draggedKey, draggedWeight] = state.drag;
  const step = Math.min(
    state.query >= 0 ? state.query : (draggedStep ?? 0),
    changed.target.length - 1,
  );
  const steps = changed.target.map((label, i) =>
    button(label, () => change({ query: i }), { class: "chip", "aria-pressed": i === step }),
  );
  const sliders = sourceWeights(changed)[step].map((found, key) => {
    // The thumb that is being dragged must not wait for the model.
    const value = step === draggedStep && key === draggedKey ? draggedWeight : found;
    return slider(changed.source[key], { value, max: 1, step: 0.01 }, percent(found), (weight) =>
      change({ drag: [step, key, weight] }),
    );
  });
  const flatten = () => change({ uniform: toggled(state.uniform, "cross") });
  return [
    part(
      "Change every step",
      box(
        "sliders",
        box("buttons", toggle("Uniform weights", state.uniform.includes("cross"), flatten)),
        windowSlider("Window", "crossWindow", scene),
      ),
      hint("With a window, step 5 sees only the English words near position 5, and so on."),
    ),
    part(
      "Drag a weight",
      hint("Choose a step, and move its attention. The other weights share what is left."),
      box("buttons", steps),
      box("sliders", sliders),
    ),
  ];
}

/**
 * Its last stop is no window at all.
 * @param {string} label
 * @param {"selfWindow" | "crossWindow"} name
 * @param {Scene} scene
 */
function windowSlider(label, name, { state, change }) {
  const [reach, max] = [state[name], WIDEST_WINDOW + 1];
  const move = (/** @type {number} */ value) => change({ [name]: value === max ? -1 : value });
  return slider(
    label,
    { value: reach < 0 ? max : reach, max },
    reach < 0 ? "all" : `±${reach}`,
    move,
  );
}
