// Labels that leave their panel or print over each other, in every scene of every drawing on a page.
(() => {
  const SLACK = 2; // pixels

  /** The part of a label's box that has ink. @param {Element} label */
  function ink(label) {
    const { left, right, top, bottom, width, height } = label.getBoundingClientRect();
    const upright = label.getAttribute("transform")?.match(/rotate\(-?90/);
    const [x, y] = upright ? [0.2 * width, 0] : [0, 0.2 * height];
    return { left: left + x, right: right - x, top: top + y, bottom: bottom - y };
  }

  /** @param {Element} svg */
  function faultsOf(svg) {
    const frame = svg.getBoundingClientRect();
    // A slanting label's box is mostly empty.
    const slants = (/** @type {Element} */ label) =>
      /rotate\((?!-?(0|90)[ )])/.test(label.getAttribute("transform") ?? "");
    const labels = [...svg.querySelectorAll("text")].filter((x) => x.textContent?.trim() && !slants(x));
    const boxes = labels.map(ink);
    const names = labels.map((label) => `"${label.textContent?.trim()}"`);
    return boxes.flatMap((a, i) => [
      ...(a.left < frame.left - SLACK || a.right > frame.right + SLACK ? [`${names[i]} leaves its panel`] : []),
      ...boxes.slice(0, i).flatMap((b, j) => {
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        return across > SLACK && down > SLACK ? [`${names[i]} prints over ${names[j]}`] : [];
      }),
    ]);
  }

  const faults = new Set();
  for (const drawing of document.querySelectorAll(".drawing")) {
    const panels = /** @type {Element} */ (drawing.querySelector(".panels"));
    /** @type {{scenes: number[][], lines: string[]}} */
    const { scenes, lines } = JSON.parse(drawing.getAttribute("data-scenes") ?? '{"scenes": []}');
    const others = scenes.map((scene) => scene.map((line) => lines[line]).join("\n"));
    for (const picture of [...others, panels.innerHTML]) {
      panels.innerHTML = picture;
      for (const fault of [...panels.querySelectorAll("svg")].flatMap(faultsOf)) {
        faults.add(`${drawing.closest("[id]")?.id}: ${fault}`);
      }
    }
  }
  return [...faults];
})();
