// The Transformer of chapter 8: pre-norm, with rotary positions. It is models/transformer.py again.

/** @typedef {{keys: Vector[], values: Vector[]}[]} Entries Each head's keys and values. */

/**
 * Turn each pair of coordinates through an angle that grows with the position (chapter 7).
 * @param {Vector} x
 * @param {number} position
 */
function rotate(x, position) {
  const turned = new Float32Array(x.length);
  for (let i = 0; i < x.length; i += 2) {
    const angle = position * 10_000 ** (-i / x.length);
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    turned[i] = x[i] * cos - x[i + 1] * sin;
    turned[i + 1] = x[i] * sin + x[i + 1] * cos;
  }
  return turned;
}

/** @implements {Model<Entries[], Entries[]>} */
class Transformer {
  /** @param {Header["config"]} config @param {Weights} weights */
  constructor(config, weights) {
    this.config = config;
    this.weights = weights;
  }

  /**
   * @param {number[]} source
   * @param {Run} run
   * @returns {[Entries[], Entries[]]} For each decoder block, the source and an empty cache.
   */
  encode(source, run) {
    const { config, weights } = this;
    let stream = source.map((token) => weights.embed(token, config.d_model));
    for (let i = 0; i < config.num_encoder_layers; i++) {
      const block = `encoder.${i}`;
      const inputs = stream.map((x) => weights.layerNorm(`${block}.self_residual.norm`, x));
      const entries = this.extended(this.empty(), `${block}.self_attention`, inputs, run);
      stream = stream.map((x, position) => {
        const place = { kind: /** @type {Kind} */ ("encoder"), layer: i + 1, position };
        x = add(x, this.attend(`${block}.self_attention`, inputs[position], entries, place, run));
        return add(x, this.feedForward(block, x));
      });
    }
    const outputs = stream.map((x) => weights.layerNorm("encoder_norm", x));
    const memory = Array.from({ length: config.num_decoder_layers }, (_, i) =>
      this.extended(this.empty(), `decoder.${i}.cross_attention`, outputs, run),
    );
    return [memory, memory.map(() => this.empty())];
  }

  /**
   * @param {number} token
   * @param {Entries[]} memory
   * @param {Entries[]} caches
   * @param {Run} run
   * @returns {[Vector, Entries[]]} The next token's logits, and the caches with this one added.
   */
  advance(token, memory, caches, run) {
    const { weights } = this;
    const position = caches[0][0].keys.length;
    let x = weights.embed(token, this.config.d_model);
    const longer = caches.map((cache, i) => {
      const block = `decoder.${i}`;
      const place = (/** @type {Kind} */ kind) => ({ kind, layer: i + 1, position });

      let input = weights.layerNorm(`${block}.self_residual.norm`, x);
      const seen = this.extended(cache, `${block}.self_attention`, [input], run);
      x = add(x, this.attend(`${block}.self_attention`, input, seen, place("decoder"), run));

      input = weights.layerNorm(`${block}.cross_residual.norm`, x);
      x = add(x, this.attend(`${block}.cross_attention`, input, memory[i], place("cross"), run));

      x = add(x, this.feedForward(block, x));
      return seen;
    });
    return [weights.logits(weights.layerNorm("decoder_norm", x)), longer];
  }

  /**
   * softmax(q Kᵀ / √d) V in each head, and then the heads joined.
   * @param {string} name
   * @param {Vector} x
   * @param {Entries} entries
   * @param {Omit<Place, "head">} place
   * @param {Run} run
   */
  attend(name, x, entries, place, run) {
    const contexts = this.heads(`${name}.query`, x).map((query, h) => {
      if (this.rotates(name, run)) query = rotate(query, place.position);
      const scale = run.changes?.without.includes("scale") ? 1 : Math.sqrt(query.length);
      const scores = entries[h].keys.map((key) => dot(query, key) / scale);
      return softLookup({ query, scores, ...entries[h] }, { ...place, head: h + 1 }, run);
    });
    return this.weights.linear(`${name}.output`, join(contexts));
  }

  /**
   * A copy of `entries` with the keys and values of `inputs` added. A beam shares the original.
   * @param {Entries} entries
   * @param {string} name
   * @param {Vector[]} inputs
   * @param {Run} run
   */
  extended(entries, name, inputs, run) {
    for (const x of inputs) {
      const [key, value] = [this.heads(`${name}.key`, x), this.heads(`${name}.value`, x)];
      entries = entries.map(({ keys, values }, h) => ({
        keys: [...keys, this.rotates(name, run) ? rotate(key[h], keys.length) : key[h]],
        values: [...values, value[h]],
      }));
    }
    return entries;
  }

  /** @param {string} block @param {Vector} x */
  feedForward(block, x) {
    const input = this.weights.layerNorm(`${block}.feed_residual.norm`, x);
    const hidden = this.weights.linear(`${block}.feed_forward.hidden`, input);
    for (let i = 0; i < hidden.length; i++) hidden[i] = Math.max(hidden[i], 0); // ReLU
    return this.weights.linear(`${block}.feed_forward.output`, hidden);
  }

  /** @param {string} name @param {Vector} x */
  heads(name, x) {
    return split(this.weights.linear(name, x), this.config.num_heads);
  }

  /** @param {string} name @param {Run} run */
  rotates(name, run) {
    return name.endsWith("self_attention") && !run.changes?.without.includes("positions");
  }

  /** @returns {Entries} */
  empty() {
    return Array.from({ length: this.config.num_heads }, () => ({ keys: [], values: [] }));
  }
}
