// What the views need to know, from the figure's recording if it is there, and else from the model.

const REMEMBERED = 48; // answers

/** @type {Record<string, Engine>} */
const sharedEngines = {};

/** @param {State} state */
const modelsIn = ({ model }) => (model === "both" ? ["transformer", "bahdanau"] : [model]);

class Answers {
  /** @param {Settings} settings */
  constructor({ text: sentence, beam: size, recorded, site }) {
    /** @type {Record<string, Engine>} */
    this.engines = {};
    for (const [model, addresses] of Object.entries(site?.parts ?? {})) {
      this.engines[model] = sharedEngines[model] ??= new Engine(addresses);
    }
    /** @type {Map<string, any>} */
    this.known = new Map();
    for (const [model, { trace, beam }] of Object.entries(recorded)) {
      this.known.set(JSON.stringify([model, { sentence }]), trace);
      if (beam) this.known.set(JSON.stringify([model, { sentence, beam: size }]), beam);
    }
  }

  /** @param {string} model @param {Question} question */
  async ask(model, question) {
    const name = JSON.stringify([model, question]);
    const answer = this.known.get(name) ?? (await this.engines[model].ask(question));
    // A map keeps its order, so the first entry is the one that has gone unused the longest.
    this.known.delete(name);
    this.known.set(name, answer);
    if (this.known.size > REMEMBERED) this.known.delete([...this.known.keys()][0]);
    return answer;
  }

  /**
   * @param {string} model
   * @param {string[]} sentences
   * @param {State} state
   * @returns {Promise<Panel & {notes: string[]}>}
   */
  async panel(model, sentences, state) {
    /** @type {Trace[]} */
    const traces = await Promise.all(sentences.map((sentence) => this.ask(model, { sentence })));
    const shown = Math.min(state.sentence, sentences.length - 1);
    // Only the Transformer has switches for its heads, and only Bahdanau has weights to drag.
    const own = model === "bahdanau" ? { ...state, off: [] } : { ...state, drag: [] };
    const [sentence, changes] = [sentences[shown], changesIn(own)];
    const { view, picks, beam } = state;
    /** @param {unknown} isNeeded @param {Omit<Question, "sentence">} question */
    const askIf = (isNeeded, question) =>
      isNeeded ? this.ask(model, { sentence, ...question }) : undefined;
    return {
      model,
      translation: traces.map((trace) => trace.text).join(" "),
      notes: traces.flatMap((trace) => trace.notes ?? []),
      trace: traces[shown],
      changed: await askIf(view === "break" && changes, { changes }),
      steered: await askIf(view === "steer" && picks.length, { picks }),
      beam: await askIf(view === "steer", { beam }),
    };
  }
}
