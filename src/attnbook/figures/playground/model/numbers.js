// Vectors, and the few things that a translator does to them. What runs for every token is
// written as a loop, which is several times faster than a typed array's `map` or `reduce`.

/** @param {Vector} a @param {Vector} b */
function dot(a, b) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

/** @param {Vector} a @param {Vector} b */
function add(a, b) {
  const sum = new Float32Array(a.length);
  for (let i = 0; i < a.length; i++) sum[i] = a[i] + b[i];
  return sum;
}

/** @param {number} x */
const sigmoid = (x) => 1 / (1 + Math.exp(-x));

/** @param {Vector[]} parts */
function join(parts) {
  const whole = new Float32Array(parts.reduce((length, part) => length + part.length, 0));
  let start = 0;
  for (const part of parts) {
    whole.set(part, start);
    start += part.length;
  }
  return whole;
}

/** @param {Vector} x @param {number} count */
function split(x, count) {
  const size = x.length / count;
  return Array.from({ length: count }, (_, i) => x.subarray(i * size, (i + 1) * size));
}

/**
 * W x, with W stored row after row. Nearly all the time goes here, so each number of x is read
 * once for four rows.
 * @param {Vector} matrix
 * @param {Vector} x
 */
function multiply(matrix, x) {
  const width = x.length;
  const result = new Float32Array(matrix.length / width);
  let row = 0;
  for (; row + 4 <= result.length; row += 4) {
    let [a, b, c, d] = [0, 0, 0, 0];
    for (let i = 0, at = row * width; i < width; i++, at++) {
      const number = x[i];
      a += matrix[at] * number;
      b += matrix[at + width] * number;
      c += matrix[at + 2 * width] * number;
      d += matrix[at + 3 * width] * number;
    }
    result[row] = a;
    result[row + 1] = b;
    result[row + 2] = c;
    result[row + 3] = d;
  }
  for (; row < result.length; row++) result[row] = dot(x, matrix.subarray(row * width));
  return result;
}

/** @param {number[]} scores */
function softmax(scores) {
  const largest = Math.max(...scores); // taken off, so that no exponential overflows
  const powers = scores.map((score) => Math.exp(score - largest));
  const total = powers.reduce((sum, power) => sum + power);
  return powers.map((power) => power / total);
}

/** @param {Vector} logits */
function logSoftmax(logits) {
  const largest = logits[topK(logits, 1)[0]];
  let total = 0;
  for (let i = 0; i < logits.length; i++) total += Math.exp(logits[i] - largest);
  const logTotal = largest + Math.log(total);
  const logProbs = new Float32Array(logits.length);
  for (let i = 0; i < logits.length; i++) logProbs[i] = logits[i] - logTotal;
  return logProbs;
}

/**
 * The places of the k largest numbers, largest first.
 * @param {Vector} numbers
 * @param {number} k
 */
function topK(numbers, k) {
  /** @type {number[]} */
  let best = [];
  for (let i = 0; i < numbers.length; i++) {
    if (best.length < k || numbers[i] > numbers[best[k - 1]]) {
      best = [...best, i].sort((a, b) => numbers[b] - numbers[a]).slice(0, k);
    }
  }
  return best;
}
