// Steer it: pick another piece at any step, and see the beam as a tree.

const BEAM_SIZES = [1, 2, 3, 4, 5];

/** @param {Panel} panel @param {Scene} scene */
function steerView({ trace, steered = trace, beam }, scene) {
  const { state, canRun, change } = scene;
  /** @param {number} step @param {Choice} choice @param {number} rank */
  function option(step, choice, rank) {
    const isTaken = choice.id === steered.ids[step];
    const classes = `choice${isTaken ? " taken" : ""}${isTaken && rank ? " picked" : ""}`;
    const style = `--p: ${choice.probability}`;
    if (!canRun) return html("span", { class: classes, style }, choiceLabel(choice));
    const pick = () => change({ picks: [...steered.ids.slice(0, step), choice.id] });
    return button(choiceLabel(choice), pick, { class: classes, style, "aria-pressed": isTaken });
  }
  const columns = steered.choices.map((choices, step) =>
    html(
      "div",
      { role: "group", "aria-label": `Step ${step + 1}` },
      choices.map((choice, rank) => option(step, choice, rank)),
    ),
  );
  const undo = button("Let go", () => change({ picks: [] }), {
    "aria-disabled": !state.picks.length,
  });
  const invitation = canRun ? " Pick another, and the model carries on from there." : "";
  return [
    box(
      "part",
      canRun && comparison(trace.text, "Steered", steered.text, undo),
      hint("Each column is one step, with its likeliest pieces.", invitation),
      box("steps", columns),
    ),
    part(
      "Beam search, as a tree",
      canRun && oneOf("Beam size", BEAM_SIZES.map(named), state.beam, (beam) => change({ beam })),
      hint("Each row is one step, and keeps the likeliest beginnings. The number is log p so far."),
      beam && beamTree(beam, scene.width),
    ),
  ];
}
