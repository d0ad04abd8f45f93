// One live figure. A change of its state asks for answers, and each answer is drawn when it comes.

const TYPING_PAUSE = 250; // milliseconds; the view is slow to draw, so it waits for one

class LiveFigure {
  /** @param {HTMLElement} element */
  constructor(element) {
    /** @type {Settings} */
    this.settings = JSON.parse(element.dataset.settings ?? "");
    this.first = firstState(this.settings);
    this.state = this.first;
    this.answers = new Answers(this.settings);
    /** @type {Found} */
    this.found = { sentences: [], notes: [], panels: [] };
    /** @type {Partial<State>} */
    this.previewed = {};
    /** @type {Example | null} */
    this.example = null;
    this.isBusy = false;
    this.frame = 0;
    this.timer = 0;
    this.pause = 0;
    this.ownsAddress = this.settings.site?.playground === null;

    this.live = element.appendChild(box("live"));
    this.input = /** @type {HTMLTextAreaElement} */ (this.textBox());
    this.above = box("above");
    this.below = box("below");
    const label = html(
      "label",
      { class: "english" },
      html("span", { class: "label" }, "English sentence"),
    );
    label.append(this.input);
    this.live.append(box("entry", this.settings.site && label, this.above), this.below);
    this.listen();
    this.open(this.ownsAddress ? location.hash.slice(1) : "");
  }

  textBox() {
    return html("textarea", {
      rows: 2,
      lang: "en",
      autocomplete: "off",
      "aria-label": "English sentence",
      placeholder: `Up to ${MOST_CHARACTERS} characters`,
      oninput: () => this.type(),
      // A reader who enters the box is about to need the model. A failure shows at the first question.
      onfocus: () =>
        modelsIn(this.state).forEach((name) => this.answers.engines[name].start().catch(() => {})),
    });
  }

  listen() {
    this.live.addEventListener("keydown", keepKeyFromPage);
    let width = 0;
    new ResizeObserver(([{ contentRect }]) => {
      if (contentRect.width !== width) this.drawSoon();
      width = contentRect.width;
    }).observe(this.live);
    for (const engine of Object.values(this.answers.engines)) {
      engine.addEventListener("progress", () => this.drawEntry());
    }
    // A # with no = leads to a heading.
    const follow = () => location.hash.includes("=") && this.open(location.hash.slice(1));
    if (this.ownsAddress) addEventListener("hashchange", follow);
  }

  /** @param {string | Record<string, string>} settings @param {Example | null} example */
  open(settings, example = null) {
    this.state = fromAddress(new URLSearchParams(settings), this.first);
    this.input.value = this.state.text;
    this.example = example;
    this.refresh();
  }

  /** Nothing is drawn until the answer comes, so that a key press costs next to nothing. */
  type() {
    this.state = { ...this.state, ...NEW_TEXT, text: this.input.value };
    this.below.setAttribute("aria-busy", "true");
    // The link cannot wait with the view, or a quick click would open the last sentence.
    this.below.querySelector(".onward a")?.setAttribute("href", this.onward());
    clearTimeout(this.pause);
    this.refresh();
    this.saveAddress();
  }

  /** @param {Partial<State>} settings */
  change(settings) {
    if (settings.view || settings.model) this.example = null;
    this.state = { ...this.state, ...settings };
    this.previewed = {};
    this.refresh();
    this.drawSoon();
    this.saveAddress();
  }

  /** @param {Partial<State>} settings */
  preview(settings) {
    if (JSON.stringify(settings) !== JSON.stringify(this.previewed)) this.drawSoon();
    this.previewed = settings;
  }

  /** After a pause, because browsers limit how often a page may rewrite its address. */
  saveAddress() {
    if (!this.ownsAddress) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => history.replaceState(null, "", this.address()), 200);
  }

  address() {
    const text = this.state.text.slice(0, 2 * MOST_CHARACTERS);
    return toAddress({ ...this.state, text }, this.first);
  }

  onward() {
    return this.settings.site?.playground + this.address();
  }

  /** One question at a time: states that come and go in the meantime are never computed. */
  async refresh() {
    if (this.isBusy) return;
    this.isBusy = true;
    let state;
    while (state !== this.state) {
      this.drawEntry();
      state = this.state;
      this.found = await this.find(state);
    }
    this.isBusy = false;
    if (!this.below.hasAttribute("aria-busy")) return this.drawSoon();
    this.drawEntry();
    this.pause = setTimeout(() => this.drawSoon(), TYPING_PAUSE);
  }

  /** @param {State} state @returns {Promise<Found>} */
  async find(state) {
    // The recording is of the whole text, however it would be split.
    const isRecorded = state.text === this.settings.text;
    const { sentences, notes } = isRecorded
      ? { sentences: [state.text], notes: [] }
      : readText(state.text);
    try {
      const models = sentences.length ? modelsIn(state) : [];
      const panels = await Promise.all(
        models.map((name) => this.answers.panel(name, sentences, state)),
      );
      return {
        sentences,
        panels,
        notes: [...new Set([...notes, ...panels.flatMap((x) => x.notes)])],
      };
    } catch {
      const note = "The model did not load. Check your connection, and type again.";
      return { sentences: [], panels: [], notes: [note] };
    }
  }

  drawSoon() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  drawEntry() {
    const { found, state, isBusy } = this;
    this.below.classList.toggle("stale", isBusy);
    patch(this.above, [
      box("translations", translations(found, state, isBusy)),
      box("", progressBars(this.answers.engines)),
      html("div", { class: "notes", role: "status" }, found.notes.join(" ")),
    ]);
  }

  draw() {
    const { found, state, settings } = this;
    const { site, views } = settings;
    /** @type {Scene} */
    const scene = {
      state: { ...state, ...this.previewed },
      width: this.live.clientWidth || SIDE_BY_SIDE,
      canRun: Boolean(site),
      change: (changes) => this.change(changes),
      preview: (changes) => this.preview(changes),
    };
    /** @param {Example} example */
    const choose = (example) => {
      this.open(example.settings, example);
      this.saveAddress();
    };
    const models = oneOf("Model", Object.entries(MODELS), state.model, (model) =>
      this.change({ model }),
    );
    const link = html("a", { href: this.onward() }, "Open this in the playground");
    this.drawEntry();
    // Each part has a box of its own even when it is absent, so that the others keep their places.
    const parts = [
      this.ownsAddress && models,
      this.ownsAddress && exampleRow(site?.examples ?? [], state.text, this.example, choose),
      views.length > 1 && tabs(views, scene),
      found.sentences.length > 1 && sentenceRow(found.sentences, scene),
      viewOf(found.panels, scene),
      Boolean(site?.playground) && box("onward", link),
    ];
    patch(
      this.below,
      parts.map((child) => box("slot", child)),
    );
    if (!this.isBusy) this.below.removeAttribute("aria-busy");
    this.live.parentElement?.classList.add("started");
  }
}
