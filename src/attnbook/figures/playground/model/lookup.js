// The soft lookup of chapter 2, which both models use, and the reader's ways to break it.

/**
 * Scores become weights, and the weights average the values.
 * @param {{query: Vector, keys: Vector[], values: Vector[], scores: number[]}} parts
 * @param {Place} place
 * @param {Run} run
 */
function softLookup(parts, place, { changes, lookups }) {
  const { scores, values } = parts;
  const weights = changes ? changedWeights(scores, place, changes) : softmax(scores);
  const context = new Float32Array(values[0].length);
  values.forEach((value, j) => {
    for (let i = 0; i < value.length; i++) context[i] += weights[j] * value[i];
  });
  lookups?.push({ ...place, ...parts, weights });
  return context;
}

/** @param {number[]} scores @param {Place} place @param {Changes} changes */
function changedWeights(scores, { kind, layer, head, position }, changes) {
  if (changes.off.includes(`${kind}-${layer}-${head}`)) return scores.map(() => 0);
  if (changes.uniform.includes(kind)) scores = scores.map(() => 0);

  const reach = kind === "cross" ? changes.crossWindow : changes.selfWindow;
  if (reach >= 0) {
    const centre = Math.min(position, scores.length - 1); // the French may outrun the English
    scores = scores.map((score, j) => (Math.abs(j - centre) <= reach ? score : -Infinity));
  }

  const [step, key, weight] = changes.drag;
  const isDragged = kind === "cross" && position === step && key < scores.length;
  return isDragged ? withWeight(scores, key, weight) : softmax(scores);
}

/**
 * One key gets `weight`, and the others share the rest by their scores.
 * @param {number[]} scores
 * @param {number} key
 * @param {number} weight
 */
function withWeight(scores, key, weight) {
  const others = scores.map((score, j) => (j === key ? -Infinity : score));
  if (!others.some(Number.isFinite)) return softmax(scores);
  return softmax(others).map((share, j) => (j === key ? weight : share * (1 - weight)));
}
