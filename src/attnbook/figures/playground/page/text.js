// Text as people type it: nothing, several sentences, another script, or a whole pasted page.

const MOST_CHARACTERS = 400;
const MOST_SENTENCES = 8;

// A full stop after one of these does not end a sentence, nor does one after initials.
const SHORTENED = /(?:^|[^\p{L}.'’])(?:mrs?|ms|mx|dr|prof|st|mt|jr|sr|vs|(?:\p{L}\.)+\p{L})\.$/iu;
const INITIAL = /(?:^|\s)(?!I)\p{Lu}\.$/u;
const ENDING = /[.!?]["'”’)]*$/;
// These end no sentence before a small letter: "Stop!" she said. It is at 5 p.m. today.
const DOUBTFUL = /(?:["'”’)]|\.\.|\b(?:etc|[ap]\.m)\.)$/i;
const BEFORE_A_NUMBER = /\b(?:no|jan|feb|mar|apr|aug|sept?|oct|nov|dec)\.$/i;

const hasWords = (/** @type {string} */ text) => /[\p{L}\p{N}]/u.test(text.normalize("NFKD"));

/** @param {string} text @param {string} next The word after it. */
function isWholeSentence(text, next) {
  if (!ENDING.test(text) || !hasWords(next)) return false;
  if (DOUBTFUL.test(text)) return !/^\p{Ll}/u.test(next);
  if (BEFORE_A_NUMBER.test(text)) return !/^\d/.test(next);
  return !SHORTENED.test(text) && !INITIAL.test(text);
}

/** @param {string} line */
function splitSentences(line) {
  /** @type {string[]} */
  const sentences = [];
  for (const word of line.split(/\s+/).filter(Boolean)) {
    const last = sentences.at(-1);
    if (!last || isWholeSentence(last, word)) sentences.push(word);
    else sentences[sentences.length - 1] += ` ${word}`;
  }
  return sentences;
}

/**
 * The sentences to translate, and what to say of any text that is left out.
 * @param {string} text
 */
function readText(text) {
  const start = [...text.trim().slice(0, 2 * MOST_CHARACTERS)].slice(0, MOST_CHARACTERS).join("");
  if (!start) return { sentences: [], notes: ["Type an English sentence."] };
  if (!/[a-z0-9]/i.test(start.normalize("NFKD"))) {
    return { sentences: [], notes: ["These models read only English, in the Latin alphabet."] };
  }
  const sentences = start.split("\n").flatMap(splitSentences).filter(hasWords);
  const isCut = start !== text.trim();
  if (isCut && sentences.length > 1) sentences.pop(); // it is probably half a sentence
  const limit = `The limit is ${MOST_SENTENCES} sentences and ${MOST_CHARACTERS} characters. The rest was left out.`;
  const notes = isCut || sentences.length > MOST_SENTENCES ? [limit] : [];
  return { sentences: sentences.slice(0, MOST_SENTENCES), notes };
}
