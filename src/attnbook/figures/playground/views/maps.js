// Tables of numbers as pictures: a heat map, its small version, and a vector as a row of cells.

const SHADES = 20;

/**
 * A unit square for each number from 0 to 1. One path for each shade is far lighter than that.
 * @param {Table} table
 */
function cells(table) {
  const outlines = Array(SHADES + 1).fill("");
  table.forEach((row, i) =>
    row.forEach((x, j) => (outlines[Math.round(SHADES * Math.min(x, 1))] += `M${j} ${i}h1v1h-1z`)),
  );
  return outlines.map((d, shade) => shade > 0 && d && svg("path", { d, opacity: shade / SHADES }));
}

/** @param {Table} weights */
function smallMap(weights) {
  const viewBox = `0 0 ${weights[0].length} ${weights.length}`;
  return svg("svg", { class: "small-map", viewBox, preserveAspectRatio: "none" }, cells(weights));
}

/**
 * More colour is larger, and a negative number has a dash.
 * @param {number[]} numbers
 * @param {"query" | "key" | "value"} role
 * @param {number} largest
 */
function vector(numbers, role, largest) {
  const dashes = numbers.map((x, j) => (x < 0 ? `M${j + 0.3} 0.5h0.4` : "")).join("");
  const grid = numbers.map((_, j) => `M${j} 0h1v1h-1z`).join("");
  const text = `${role}: ${numbers.map((x) => fixed(x)).join(", ")}`;
  const shape = { viewBox: `0 0 ${numbers.length} 1`, preserveAspectRatio: "none" };
  return svg(
    "svg",
    { class: `vector ${role}`, role: "img", ...shape },
    svg("title", {}, text),
    cells([numbers.map((x) => (0.9 * Math.abs(x)) / largest)]),
    svg("path", { class: "grid", d: grid }),
    svg("path", { class: "dashes", d: dashes }),
  );
}

/**
 * @param {Table} weights
 * @param {{rows: string[], columns: string[], row: number, column: number, width: number}} frame
 *   The labels, the row and the column to ring (or -1), and the room that there is.
 * @param {(row: number, column: number) => void} touch A label gives -1 for the other axis.
 */
function heatMap(weights, { rows, columns, row, column, width }, touch) {
  const room = (/** @type {string[]} */ labels) =>
    Math.ceil(Math.max(...labels.map((label) => widthOf(label, 12)))) + 10;
  const [left, top] = [room(rows), room(columns)];
  const cell = Math.max(13, Math.min(24, Math.floor((width - left - 2) / columns.length)));
  const [across, down] = [cell * columns.length, cell * rows.length];
  const size = { width: left + across + 2, height: top + down + 2 };

  /** @param {MouseEvent & {currentTarget: Element}} event */
  function onclick({ clientX, clientY, currentTarget }) {
    const { x, y, width: shown } = currentTarget.getBoundingClientRect();
    const zoom = shown / size.width; // a slide enlarges the figure
    const index = (/** @type {number} */ offset, /** @type {string[]} */ labels) =>
      Math.max(-1, Math.min(Math.floor(offset / cell), labels.length - 1));
    touch(index((clientY - y) / zoom - top, rows), index((clientX - x) / zoom - left, columns));
  }
  const middle = (/** @type {number} */ i) => (i + 0.5) * cell + 4;
  const alt = "A heat map of the weights. Each row is a query, and each column a key.";
  const picture = svg(
    "g",
    { transform: `translate(${left} ${top})` },
    svg("rect", { class: "ground", width: across, height: down }),
    svg("g", { class: "cells", transform: `scale(${cell})` }, cells(weights)),
    rows.map((label, i) => svg("text", { x: -6, y: middle(i), "text-anchor": "end" }, label)),
    columns.map((label, j) => svg("text", { x: 6, y: middle(j), transform: "rotate(-90)" }, label)),
    row >= 0 && svg("rect", { class: "ring", y: row * cell, width: across, height: cell }),
    column >= 0 && svg("rect", { class: "ring", x: column * cell, width: cell, height: down }),
  );
  return box("heat-map", svg("svg", { ...size, role: "img", "aria-label": alt, onclick }, picture));
}
