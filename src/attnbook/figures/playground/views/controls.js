// Buttons, sliders, and the small pieces of text that every view uses.

/** @type {Record<Kind, string>} */
const KINDS = { encoder: "Encoder", decoder: "Decoder", cross: "Cross" };

/** @param {number} number @param {number} digits */
const fixed = (number, digits = 2) =>
  (Number(number.toFixed(digits)) + 0).toFixed(digits).replace("-", "−");

/** @param {number} share */
const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

/** @param {number[]} numbers */
const argmax = (numbers) => numbers.indexOf(Math.max(...numbers));

/** @param {string[]} items @param {string} item */
const toggled = (items, item) =>
  items.includes(item) ? items.filter((other) => other !== item) : [...items, item];

/** @param {(Child | Child[])[]} children */
const hint = (...children) => box("hint", ...children);

/** @param {string} title @param {(Child | Child[])[]} children */
const part = (title, ...children) => box("part", box("title", title), ...children);

/** @param {Child | Child[]} label @param {() => void} onclick @param {Attributes} attributes */
const button = (label, onclick, attributes = {}) =>
  html("button", { type: "button", class: "pill", onclick, ...attributes }, label);

/** @param {string} label @param {boolean} isOn @param {() => void} onclick */
const toggle = (label, isOn, onclick) => button(label, onclick, { "aria-pressed": isOn });

/** @param {string} label @param {(Child | Child[])[]} buttons */
const buttonRow = (label, ...buttons) =>
  html(
    "div",
    { class: "buttons", role: "group", "aria-label": label },
    html("span", { class: "label" }, label),
    ...buttons,
  );

/**
 * @template Value
 * @param {string} label
 * @param {[Value, string][]} options Each value, and its name.
 * @param {Value} chosen
 * @param {(value: Value) => void} choose
 */
const oneOf = (label, options, chosen, choose) =>
  buttonRow(
    label,
    options.map(([value, name]) => toggle(name, value === chosen, () => choose(value))),
  );

/**
 * @param {string} label
 * @param {{value: number, max: number, step?: number}} range
 * @param {string} reading
 * @param {(value: number) => void} move
 */
function slider(label, { value, max, step }, reading, move) {
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) =>
    move(target.valueAsNumber);
  const names = { "aria-label": label, "aria-valuetext": reading };
  return html(
    "label",
    { class: "slider" },
    html("span", {}, label),
    html("input", {
      type: "range",
      min: 0,
      max,
      step,
      value,
      autocomplete: "off",
      oninput,
      ...names,
    }),
    html("b", {}, reading),
  );
}

/** @param {Choice} choice */
const choiceLabel = ({ label, probability }) => [
  html("span", {}, label),
  " ",
  html("small", {}, percent(probability)),
];

const ruler = document.createElement("canvas").getContext("2d");

/** In pixels. @param {string} text @param {number} size */
function widthOf(text, size) {
  if (!ruler) return 0.6 * size * text.length;
  ruler.font = `${size}px system-ui, sans-serif`; // as in the style sheet
  return ruler.measureText(text).width;
}
