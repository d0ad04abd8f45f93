// The language model's figure: a text that it continues, what it expects next, and where it looked.

const RUN_LENGTH = 200; // characters, for one press of Write
const BARS = 6;

/** @param {string} character */
const visible = (character) => ({ " ": "space", "\n": "new line" })[character] ?? character;

/** @param {Prediction["next"]} next */
function drawFrom(next) {
  let left = Math.random();
  return (next.find(({ chance }) => (left -= chance) < 0) ?? next[0]).character;
}

class LiveWriter {
  /** @param {HTMLElement} element */
  constructor(element) {
    /** @type {{prompt: string, alphabet: string, heads: number, parts: string[], first: Prediction}} */
    this.settings = JSON.parse(element.dataset.settings ?? "");
    this.engine = new Engine(this.settings.parts);
    this.prediction = this.settings.first;
    /** @type {Sampling} */
    this.sampling = { temperature: 1, topK: this.settings.alphabet.length, topP: 1 };
    this.head = this.toWrite = 0;
    this.isBusy = this.isStale = false;
    this.notice = "";

    const oninput = () => this.write(0);
    this.area = /** @type {HTMLTextAreaElement} */ (
      html("textarea", { rows: 6, spellcheck: "false", oninput }, this.settings.prompt)
    );
    this.board = box("");
    const entry = html("label", {}, html("span", { class: "label" }, "Text so far"), this.area);
    const live = box("live writer", box("entry", entry), this.board);
    live.addEventListener("keydown", keepKeyFromPage);
    element.append(live);
    element.classList.add("started");
    this.engine.addEventListener("progress", () => this.show());
    this.show();
  }

  /**
   * Bring the prediction up to date, and draw `count` characters. One loop at a time does it.
   * @param {number} count
   */
  async write(count) {
    [this.toWrite, this.isStale] = [count, true];
    if (this.isBusy) return;
    this.isBusy = true;
    while (this.isStale) {
      this.isStale = false;
      await this.predict();
      if (this.notice) this.toWrite = 0;
      if (this.toWrite > 0 && !this.isStale) {
        this.area.value += drawFrom(this.prediction.next);
        this.area.scrollTop = this.area.scrollHeight;
        [this.toWrite, this.isStale] = [this.toWrite - 1, true];
      }
      this.show();
      await new Promise(requestAnimationFrame);
    }
    this.isBusy = false;
  }

  async predict() {
    const text = this.area.value;
    const unknown = [...text].find((character) => !this.settings.alphabet.includes(character));
    this.notice = "";
    if (!text) this.notice = "Type something for the model to continue.";
    else if (unknown) this.notice = `The model has never seen “${unknown}”. Please take it out.`;
    else {
      try {
        this.prediction = await this.engine.ask({ text, ...this.sampling });
      } catch {
        this.notice = "The model did not load. Press Write to try again.";
      }
    }
  }

  /** @param {string} text */
  continueFrom(text) {
    this.area.value = text;
    this.write(0);
  }

  show() {
    const { progress } = this.engine;
    patch(this.board, [
      box(
        "buttons",
        button(this.toWrite ? "Stop" : "Write", () => this.write(this.toWrite ? 0 : RUN_LENGTH)),
        button("One character", () => this.write(1)),
        button("Start again", () => this.continueFrom(this.settings.prompt)),
        progress !== null && html("progress", { value: progress, "aria-label": "Loading" }),
      ),
      html("div", { class: "notice", role: "status" }, this.notice),
      box(
        "halves",
        box(
          "",
          this.slider("Temperature", "temperature", [0, 2, 0.1]),
          this.slider("Top-k", "topK", [1, this.settings.alphabet.length, 1]),
          this.slider("Top-p", "topP", [0.05, 1, 0.05]),
          !this.notice && this.looks(),
        ),
        !this.notice && this.bars(),
      ),
    ]);
  }

  /** @param {string} label @param {keyof Sampling} name @param {number[]} range */
  slider(label, name, [min, max, step]) {
    const value = this.sampling[name];
    return slider(label, { value, max, step }, String(value), (moved) => {
      this.sampling[name] = Math.max(moved, min);
      this.show();
      this.write(this.toWrite);
    });
  }

  bars() {
    const rows = this.prediction.next.slice(0, BARS).map(({ character, probability, chance }) => {
      const onclick = () => this.continueFrom(this.area.value + character);
      const style = `--model: ${100 * probability}%; --drawn: ${100 * chance}%`;
      return html(
        "button",
        { type: "button", class: "line", onclick },
        html("span", {}, visible(character)),
        html("span", { class: "chance", style }),
        html("b", {}, chance ? percent(chance) : "0%"),
      );
    });
    const key = "Bars: the chance of being drawn. Ticks: the model's own. Touch one to choose it.";
    return box("next", box("label", "Next character"), rows, hint(key));
  }

  looks() {
    const { heads } = this.settings;
    const { read, weights } = this.prediction;
    const name = (/** @type {number} */ i) =>
      `Layer ${Math.floor(i / heads) + 1}, head ${(i % heads) + 1}`;
    const oninput = (/** @type {{target: HTMLSelectElement}} */ { target }) => {
      this.head = target.selectedIndex;
      this.show();
    };
    const options = weights.map((_, i) =>
      html("option", { selected: i === this.head ? "" : undefined }, name(i)),
    );
    const characters = [...read].map((character, j) =>
      html(
        "span",
        { style: `--weight: ${55 * weights[this.head][j]}%` },
        character.replace("\n", "/"),
      ),
    );
    const choice = html("select", { oninput }, options);
    return box(
      "",
      html("label", { class: "label" }, "Where it looked ", choice),
      box("read", characters),
    );
  }
}
