// Greedy search and beam search (chapter 9), for either model.

/** @param {number[]} source */
const outputLimit = (source) => 2 * source.length + 10;

/** @param {Vector} logits */
function nextLogProbs(logits) {
  const logProbs = logSoftmax(logits);
  logProbs[PAD] = logProbs[START] = -Infinity;
  return logProbs;
}

/**
 * Take the reader's picks while they last, and then the likeliest token each time.
 * @param {Model} model
 * @param {number[]} source
 * @param {number[]} picks
 * @param {Run} run
 */
function greedySearch(model, source, picks, run) {
  let [memory, state] = model.encode(source, run);
  const steps = [];
  for (let id = START, logits; id !== END && steps.length < outputLimit(source);) {
    [logits, state] = model.advance(id, memory, state, run);
    const logProbs = nextLogProbs(logits);
    id = picks[steps.length] ?? topK(logProbs, 1)[0];
    steps.push({ id, logProbs });
  }
  return steps;
}

/**
 * Every prefix that the search kept, in the order of steps and then of rank.
 * @param {Model} model
 * @param {number[]} source
 * @param {number} size
 */
function beamSearch(model, source, size) {
  const limit = outputLimit(source);
  const [memory, first] = model.encode(source, {});
  let beam = [{ ids: /** @type {number[]} */ ([]), logProb: 0, ended: false, state: first }];
  let best = -Infinity;
  const kept = [];
  while (beam.length) {
    const extensions = beam.flatMap((prefix) => {
      const [logits, state] = model.advance(prefix.ids.at(-1) ?? START, memory, prefix.state, {});
      const logProbs = nextLogProbs(logits);
      return topK(logProbs, size).map((id) => ({
        ids: [...prefix.ids, id],
        logProb: prefix.logProb + logProbs[id],
        ended: id === END || prefix.ids.length + 1 === limit,
        state,
      }));
    });
    beam = extensions.sort((a, b) => b.logProb - a.logProb).slice(0, size);
    kept.push(...beam);
    for (const { ids, logProb, ended } of beam) {
      if (ended) best = Math.max(best, penalised(logProb, ids.length));
    }
    // More tokens only lower log p, so a prefix can do no better than at the limit.
    beam = beam.filter(({ logProb, ended }) => !ended && penalised(logProb, limit) > best);
  }
  return kept;
}

/** @param {number} logProb @param {number} length */
const penalised = (logProb, length) => logProb / ((5 + length) / 6);
