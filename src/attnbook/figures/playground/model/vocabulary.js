// Text to ids and back, as SentencePiece does it with byte pairs (chapter 1).

const [PAD, UNKNOWN, START, END] = [0, 1, 2, 3];
const SPECIAL_LABELS = ["[pad]", "[?]", "[start]", "[end]"];

// What SentencePiece's normaliser adds to Unicode's NFKC.
/* eslint-disable no-control-regex */
const DROPPED = /[\x01-\x08\x0b\x0e-\x1f\x7f\x8f\x9f]/g;
const SPACES = /[ \t\n\f\r\u1680\u200b\u200c\u200e\u200f\u2028\u2029\u2581\ufeff\ufffd]+/;
/* eslint-enable no-control-regex */

/**
 * For a model that learned to read lower case, but has seen no capitals or curly quotes.
 * @param {string} text
 */
function tidy(text) {
  const isUpper = /\p{Uppercase}/u.test(text) && !/[\p{Lowercase}\p{Lt}]/u.test(text);
  return (isUpper ? text.toLowerCase() : text).replace(/[‘’]/g, "'").replace(/[“”]/g, '"');
}

class Vocabulary {
  /** @param {string[]} pieces In the order in which they were learned. */
  constructor(pieces) {
    this.pieces = pieces;
    this.ids = new Map(pieces.map((piece, id) => [piece, id]));
    for (const special of pieces.slice(0, END + 1)) this.ids.delete(special); // "<s>" is only text
  }

  /**
   * The ids of `text` with the end token, and the characters that have no id.
   * @param {string} text
   */
  encode(text) {
    const words = text.normalize("NFKC").replace(DROPPED, "").split(SPACES).filter(Boolean);
    const pieces = words.flatMap((word) => this.merged([..."▁", ...word]));
    const ids = pieces.map((piece) => this.ids.get(piece) ?? UNKNOWN);
    return {
      ids: [...ids.filter((id, i) => id !== UNKNOWN || ids[i - 1] !== UNKNOWN), END],
      unknown: pieces.filter((piece) => !this.ids.has(piece)),
    };
  }

  /**
   * Join the neighbours whose join was learned first, until no join is a piece.
   * @param {string[]} parts
   */
  merged(parts) {
    for (;;) {
      const ranks = parts.slice(1).map((part, i) => this.ids.get(parts[i] + part) ?? Infinity);
      const best = Math.min(...ranks);
      if (best === Infinity) return parts;
      parts.splice(ranks.indexOf(best), 2, this.pieces[best]);
    }
  }

  /** @param {number[]} ids */
  decode(ids) {
    const texts = ids.map((id) => (id > END ? this.pieces[id] : id === UNKNOWN ? " ⁇ " : ""));
    return texts.join("").replace(/^▁+/, "").replaceAll("▁", " ");
  }

  /**
   * A piece as a reader would write it: "▁chat" and "s" are "chat" and "-s".
   * @param {number} id
   */
  label(id) {
    const piece = this.pieces[id];
    if (piece.startsWith("▁")) return piece.slice(1) || "·";
    return SPECIAL_LABELS[id] ?? (/^[\p{L}\p{N}]/u.test(piece) ? `-${piece}` : piece);
  }
}
