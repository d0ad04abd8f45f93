// The translator of chapter 2: look at the source, then take a step. It is models/bahdanau.py again.

/** @typedef {{keys: Vector[], values: Vector[]}} Annotations */
/** @typedef {{hidden: Vector, position: number}} DecoderState */

/**
 * vᵀ tanh(W s + U h), where the query is W s and the key is U h.
 * @param {Vector} vector
 * @param {Vector} query
 * @param {Vector} key
 */
function additiveScore(vector, query, key) {
  let score = 0;
  for (let i = 0; i < vector.length; i++) score += vector[i] * Math.tanh(query[i] + key[i]);
  return score;
}

/** @implements {Model<Annotations, DecoderState>} */
class Bahdanau {
  /** @param {Header["config"]} config @param {Weights} weights */
  constructor(config, weights) {
    this.config = config;
    this.weights = weights;
  }

  /**
   * @param {number[]} source
   * @returns {[Annotations, DecoderState]}
   */
  encode(source) {
    const { config, weights } = this;
    const words = source.map((token) => weights.embed(token, config.embedding_size));
    const rightward = this.read("encoder.rightward", words);
    const leftward = this.read("encoder.leftward", words.reverse()).reverse();
    const values = rightward.map((state, j) => join([state, leftward[j]]));
    const keys = values.map((annotation) => weights.linear("score.key_layer", annotation));
    const hidden = weights.linear("bridge", leftward[0]).map(Math.tanh);
    return [
      { keys, values },
      { hidden, position: 0 },
    ];
  }

  /**
   * The previous state asks, and the context that comes back feeds the next state.
   * @param {number} token
   * @param {Annotations} memory
   * @param {DecoderState} state
   * @param {Run} run
   * @returns {[Vector, DecoderState]}
   */
  advance(token, memory, { hidden, position }, run) {
    const { weights } = this;
    const word = weights.embed(token, this.config.embedding_size);

    const query = weights.linear("score.query_layer", hidden);
    const vector = weights.tensors["score.vector"];
    const scores = memory.keys.map((key) => additiveScore(vector, query, key));
    const place = { kind: /** @type {Kind} */ ("cross"), layer: 1, head: 1, position };
    const context = softLookup({ query, scores, ...memory }, place, run);

    hidden = this.gru("decoder.cell", "", join([word, context]), hidden);
    const readout = weights.linear("readout.linear", join([hidden, context, word]));
    const [first, second] = split(readout, 2);
    const maxout = first.map((number, i) => Math.max(number, second[i]));
    return [weights.logits(maxout), { hidden, position: position + 1 }];
  }

  /**
   * A GRU's state after each word.
   * @param {string} name
   * @param {Vector[]} words
   */
  read(name, words) {
    let hidden = new Float32Array(this.config.encoder_size);
    return words.map((word) => (hidden = this.gru(name, "_l0", word, hidden)));
  }

  /**
   * One step of a GRU (chapter 1). PyTorch stacks the gates' matrices: reset, update, new.
   * @param {string} name
   * @param {string} suffix
   * @param {Vector} input
   * @param {Vector} hidden
   */
  gru(name, suffix, input, hidden) {
    const gates = (/** @type {string} */ side, /** @type {Vector} */ x) => {
      const matrix = this.weights.tensors[`${name}.weight_${side}${suffix}`];
      const bias = this.weights.tensors[`${name}.bias_${side}${suffix}`];
      return split(add(multiply(matrix, x), bias), 3);
    };
    const [fromInput, fromHidden] = [gates("ih", input), gates("hh", hidden)];
    return hidden.map((old, i) => {
      const reset = sigmoid(fromInput[0][i] + fromHidden[0][i]);
      const update = sigmoid(fromInput[1][i] + fromHidden[1][i]);
      const candidate = Math.tanh(fromInput[2][i] + reset * fromHidden[2][i]);
      return update * old + (1 - update) * candidate;
    });
  }
}
