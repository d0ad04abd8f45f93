// The prefixes that beam search kept, each under the one that it extends.

const LEVEL_HEIGHT = 50;

/** The length penalty of chapter 9. @param {Prefix} prefix */
const finalScore = ({ logProb, ids }) => logProb / ((5 + ids.length) / 6);

/**
 * Children stand in the order of their parents, so that no two branches cross.
 * @param {Beam} beam
 * @param {number} width
 */
function placed(beam, width) {
  const depth = Math.max(...beam.map(({ ids }) => ids.length));
  const levels = Array.from({ length: depth }, (_, i) =>
    beam.filter(({ ids }) => ids.length === i + 1),
  );
  const slot = Math.min(130, width / Math.max(...levels.map((level) => level.length)));
  const places = new Map([["", { x: width / 2, y: 14 }]]);
  const parentOf = (/** @type {Prefix} */ { ids }) =>
    places.get(ids.slice(0, -1).join()) ?? { x: 0, y: 0 };
  const nodes = levels.flatMap((level, i) =>
    level
      .sort((a, b) => parentOf(a).x - parentOf(b).x)
      .map((prefix, j) => {
        const at = {
          x: width / 2 + slot * (j - (level.length - 1) / 2),
          y: 14 + (i + 1) * LEVEL_HEIGHT,
        };
        places.set(prefix.ids.join(), at);
        return { prefix, at, parent: parentOf(prefix) };
      }),
  );
  return { nodes, slot, height: 28 + depth * LEVEL_HEIGHT };
}

/** @param {Beam} beam @param {number} room */
function beamTree(beam, room) {
  const width = room >= SIDE_BY_SIDE ? 0.6 * room : room;
  const finished = beam.filter(({ ended }) => ended).sort((a, b) => finalScore(b) - finalScore(a));
  const wins = (/** @type {Prefix} */ { ids }) => ids.every((id, i) => id === finished[0].ids[i]);
  const { nodes, slot, height } = placed(beam, width);

  const branches = nodes.map(({ prefix, at, parent }) => {
    const [top, bottom] = [parent.y + 14, at.y - 14];
    const middle = (top + bottom) / 2;
    const d = `M${parent.x} ${top}C${parent.x} ${middle} ${at.x} ${middle} ${at.x} ${bottom}`;
    return svg("path", { class: wins(prefix) ? "branch taken" : "branch", d });
  });
  const chips = nodes.map(({ prefix, at }) => {
    const size = Math.min(slot - 4, 104);
    return html(
      "div",
      {
        class: `node${wins(prefix) ? " taken" : ""}${prefix.ended ? " ended" : ""}`,
        style: `left: ${at.x - size / 2}px; top: ${at.y - 14}px; width: ${size}px`,
        title: prefix.text,
      },
      html("span", {}, prefix.label),
      html("small", {}, fixed(prefix.logProb, 1)),
    );
  });
  const results = finished.map((prefix, rank) =>
    box(
      rank ? "result" : "result taken",
      html("span", {}, prefix.text),
      html("small", {}, fixed(finalScore(prefix))),
    ),
  );
  const root = html("div", { class: "node taken root" }, "[start]");
  const alt = "A tree of the beginnings that the beam kept. The winner's path is marked.";
  return box(
    room >= SIDE_BY_SIDE ? "beam wide" : "beam",
    html(
      "div",
      { class: "tree", role: "img", "aria-label": alt },
      svg("svg", { width, height }, branches),
      root,
      chips,
    ),
    box(
      "results",
      hint("The finished sentences, best first. The score is log p over a length penalty."),
      results,
    ),
  );
}
