// A model and its vocabulary: a question in, and what the views draw out.

const MOST_PIECES = 60; // of one sentence
const CHOICES = 5; // the likeliest pieces that are kept of each step
const SHOWN = [...Array(12).keys()]; // the components that are kept of each query, key and value

class Translator {
  /** @param {Header} header @param {string[]} parts */
  constructor(header, parts) {
    this.isRecurrent = header.config.architecture === "bahdanau";
    this.tidies = header.tidy;
    this.vocabulary = new Vocabulary(header.pieces);
    const Architecture = this.isRecurrent ? Bahdanau : Transformer;
    /** @type {Model} */
    this.model = new Architecture(header.config, new Weights(header.sizes, parts));
  }

  /** @param {Question} question */
  answer(question) {
    return question.beam ? this.beam(question.sentence, question.beam) : this.trace(question);
  }

  /** @param {string} sentence */
  read(sentence) {
    const { ids, unknown } = this.vocabulary.encode(this.tidies ? tidy(sentence) : sentence);
    const notes = [];
    if (unknown.length) {
      const some = [...new Set(unknown)].slice(0, 8).join(" ");
      notes.push(`The model reads a character that it has never seen as [?]: ${some}`);
    }
    if (ids.length > MOST_PIECES + 1) {
      notes.push(`A sentence can have ${MOST_PIECES} pieces. The rest of it was left out.`);
    }
    return { source: [...ids.slice(0, -1).slice(0, MOST_PIECES), END], notes };
  }

  /**
   * @param {Question} question
   * @returns {Trace}
   */
  trace({ sentence, changes, picks = [] }) {
    const { vocabulary } = this;
    const { source, notes } = this.read(sentence);
    const known = picks.every((id) => id in vocabulary.pieces); // they may come from the address
    /** @type {Lookup[]} */
    const lookups = [];
    const steps = greedySearch(this.model, source, known ? picks : [], { changes, lookups });
    const ids = steps.map((step) => step.id);
    return {
      source: source.map((id) => vocabulary.label(id)),
      target: ids.map((id) => vocabulary.label(id)),
      ids,
      text: vocabulary.decode(ids),
      choices: steps.map(({ logProbs }) =>
        topK(logProbs, CHOICES).map((id) => {
          return { id, label: vocabulary.label(id), probability: Math.exp(logProbs[id]) };
        }),
      ),
      layers: groups(lookups, ({ kind, layer }) => `${kind} ${layer}`).map((layer) => ({
        kind: layer[0].kind,
        number: layer[0].layer,
        score: this.isRecurrent ? "additive" : "dot",
        width: layer[0].query.length,
        heads: groups(layer, ({ head }) => head).map(headOf),
      })),
      notes,
    };
  }

  /**
   * @param {string} sentence
   * @param {number} size
   * @returns {Beam}
   */
  beam(sentence, size) {
    const { vocabulary } = this;
    const kept = beamSearch(this.model, this.read(sentence).source, size);
    return kept.map(({ ids, logProb, ended }) => {
      const label = vocabulary.label(ids[ids.length - 1]);
      return { ids, label, text: vocabulary.decode(ids), logProb, ended };
    });
  }
}

/** @param {Lookup[]} lookups @param {(lookup: Lookup) => unknown} nameOf */
function groups(lookups, nameOf) {
  /** @type {Map<unknown, Lookup[]>} */
  const found = new Map(lookups.map((lookup) => [nameOf(lookup), []]));
  for (const lookup of lookups) found.get(nameOf(lookup))?.push(lookup);
  return [...found.values()];
}

/**
 * @param {Lookup[]} rows One head's lookups. The last has seen every key.
 * @returns {Head}
 */
function headOf(rows) {
  const { keys, values } = rows[rows.length - 1];
  const filled = (/** @type {number[]} */ row) => keys.map((_, j) => row[j] ?? 0);
  const start = (/** @type {Vector} */ x) => SHOWN.slice(0, x.length).map((i) => x[i]);
  return {
    weights: rows.map((row) => filled(row.weights)),
    scores: rows.map((row) => filled(row.scores)),
    queries: rows.map((row) => start(row.query)),
    keys: keys.map(start),
    values: values.map(start),
  };
}
