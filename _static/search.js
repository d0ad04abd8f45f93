// Sphinx's search, taught which pages of a book matter most and which parts of a page are prose.
(() => {
  // Sphinx's own scores are at most 100, for an exact match in the glossary.
  const ABOUT_THE_QUERY = 200;
  const CHAPTER = 3;
  const NOT_PROSE = ".cell, div.math, .drawing, .attn-figure, .highlight, .headerlink, h1, svg, script, style";

  const sphinx = /** @type {any} */ (window);

  /** @param {string} text */
  const stems = (text) =>
    (text.toLowerCase().match(/\p{L}+/gu) ?? []).map((word) => new sphinx.Stemmer().stemWord(word));

  /** A chapter whose title has every word comes first. @param {[string, string, string, string, number]} result */
  function score([page, title, anchor, , found]) {
    if (!page.startsWith("chapters/")) return found;
    const query = stems(new URLSearchParams(location.search).get("q") ?? "");
    const wanted = query.filter((word) => word !== stems("attention")[0]); // all are about that
    const words = stems(title);
    const isAbout = !anchor && wanted.length > 0 && wanted.every((word) => words.includes(word));
    return found + CHAPTER + (isAbout ? ABOUT_THE_QUERY : 0);
  }

  /** The text from which a result's preview is cut. @param {string} html @param {string} anchor */
  function prose(html, anchor) {
    const page = new DOMParser().parseFromString(html, "text/html");
    const target = page.getElementById(anchor.slice(1));
    for (const part of page.querySelectorAll(NOT_PROSE)) part.remove();
    for (const formula of page.querySelectorAll("span.math")) {
      const tex = formula.textContent?.slice(2, -2) ?? "";
      formula.textContent = /[\\_^{]/.test(tex) ? "…" : tex;
    }
    // A glossary's term is followed by its meaning.
    const parts = target?.matches("dt") ? [target, target.nextElementSibling] : [target];
    const text = parts.map((part) => part?.textContent).join(" ").trim();
    return (text || (page.querySelector("article")?.textContent ?? "")).replace(/\s+/g, " ");
  }

  /* global Search -- searchtools.js declares it, and has run by then */
  document.addEventListener("DOMContentLoaded", () => {
    sphinx.Scorer.score = score;
    // @ts-expect-error: it is no property of the window
    Search.htmlToText = prose;
  });
})();
