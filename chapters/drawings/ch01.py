"""The encoder–decoder. Its bottleneck is drawn in `ch01_memory`."""

import itertools
from collections.abc import Sequence

import torch

import attnbook
from drawings.kit import Box, Choice, Drawing, Figure, LiveFigure, Role, Scene, Slider, readable

SENTENCE = "I see the red car."


def overview() -> Figure:
    pairs = {
        "A short sentence": ("The car is red.", "La voiture est rouge.", 140),
        "A long one": (
            "My brother wants to buy a red car, but his wife says that their old blue one is still "
            "good enough for this year.",
            "Mon frère veut acheter une voiture rouge, mais sa femme dit que leur vieille voiture "
            "bleue suffit encore pour cette année.",
            330,
        ),
    }
    random = torch.Generator().manual_seed(1)
    panels: list[Drawing] = []
    for title, (source, target, width) in pairs.items():
        d = Drawing(title)
        d.reach(-116, 116)
        context = d.vector(torch.rand(6, generator=random), (180, 0), "value", cell=16)
        for side, name, text in ((-1, "encoder", source), (1, "decoder", target)):
            corners = [(-width / 2, 58), (width / 2, 58), (48, 13), (-48, 13)]
            d.polygon([(180 + x, side * y) for x, y in corners], "muted", 0.2)
            d.text(name, (180, side * 36))
            words = d.note(text, (180, side * (89 if width > 200 else 74)), width, anchor="middle")
            d.rectangle(Box(180, words.y, width, words.height + 8), fill=0, radius=6)
        d.arrow((116, -14), (116, 14), role="muted")
        remark = "the same size" if panels else "one vector"
        d.text(remark, context.right.moved(8), "value", "start", 12, bold=True)
        panels.append(d)
    return Figure(
        "An hourglass. An English sentence narrows through the encoder to one vector, and widens "
        "through the decoder to French. The vector is the same size for a short and a long one.",
        *panels,
    )


@torch.no_grad()
def tokens() -> LiveFigure:
    translator = attnbook.load("bahdanau", device="cpu")
    vocabulary, embedding = translator.vocabulary, translator.model.get_submodule("embedding")

    def draw(text: str) -> Scene:
        ids, d = vocabulary.encode(text), Drawing()
        xs = [76 + 280 * (j + 0.5) / len(ids) for j in range(len(ids))]
        whole = d.text(f"“{text}”", (216, 10), size=16)
        chips = d.chips(readable(vocabulary.pieces(ids)), 66, xs=xs, size=13)
        for chip, token, vector in zip(chips, ids, embedding(torch.tensor(ids)), strict=True):
            d.arrow(whole.bottom.moved((chip.x - 216) / 3, 2), chip.top, role="muted", width=1)
            number = d.text(str(token), (chip.x, 112))
            cells = d.vector(vector[:5], (chip.x, 180), upright=True, cell=14, scale=6)
            d.arrow(chip.bottom, number.top, role="muted", width=1)
            d.arrow(number.bottom, cells.top, role="muted", width=1)
        for label, y in {"text": 10, "tokens": 66, "ids": 112, "embeddings": 180}.items():
            d.text(label, (2, y), "muted", "start", 12)
        return Scene(
            [d], f"{len(text.split())} words become {len(ids)} tokens, with the end token."
        )

    texts = ["the red car", "the crimson car", "the car stops", "la voiture rouge"]
    return LiveFigure(
        "A text is cut into tokens. Each token has a number, its id, and each id selects a vector. "
        "The rare word crimson is cut into three tokens.",
        draw,
        Choice("Text", texts, texts[1]),
    )


@torch.no_grad()
def next_token() -> LiveFigure:
    translator = attnbook.load("bahdanau", device="cpu")
    vocabulary = translator.vocabulary
    source = vocabulary.encode(SENTENCE)
    target = vocabulary.encode(translator.translate([SENTENCE], beam_size=1)[0])
    inputs = torch.tensor([[vocabulary.bos_id, *target[:-1]]])
    logits = translator.model(torch.tensor([source]), torch.tensor([len(source)]), inputs)
    probabilities = logits[0].softmax(-1)
    chosen, words = probabilities[range(len(target)), target], readable(vocabulary.pieces(target))
    xs = [chip.x for chip in Drawing().chips(words, 0, gap=12)]

    def draw(step: int) -> Scene:
        d, (best, ids) = Drawing(), probabilities[step - 1].topk(3)
        d.text(f"Source: “{SENTENCE}”", (180, 0))
        roles: list[Role] = ["plain"] * (step - 1)
        chips = d.chips(words[:step], 36, [*roles, "accent"], xs[:step])
        for chip, probability in zip(chips, chosen, strict=False):
            d.text(f"{probability:.2f}", chip.bottom.moved(0, 11), "muted", size=12)
        box = d.rectangle(Box(180, 148, 340, 124), "accent", 0, "dashed", radius=8)
        d.arrow((chips[-1].x, box.top.y), (chips[-1].x, 68), role="accent")
        d.text("Which token comes next?", (180, 102), size=13, bold=True)
        names = [*readable(vocabulary.pieces(ids.tolist())), "all the others"]
        for row, share in enumerate([*best.tolist(), 1 - float(best.sum())]):
            y = 128 + 22 * row
            role: Role = "muted" if row else "accent"
            d.text(names[row], (108, y), anchor="end", size=13)
            bar = d.rectangle(Box(116 + 100 * share, y, 200 * share, 14), role, 0.8, "flat", 1)
            d.text(f"{share:.2f}", bar.right.moved(5), anchor="start", size=12)
        factors = " × ".join(f"{p:.2f}" for p in chosen[:step])
        product = f" = {chosen[:step].prod():.2f}" * (step > 1)
        return Scene([d], f"The translation so far has probability {factors}{product}.")

    return LiveFigure(
        "A translation grows one token at a time. At each step, bars show the probabilities of the "
        "likeliest next tokens.",
        draw,
        Slider("Step", range(1, len(target) + 1), 4),
    )


def tree() -> Figure:
    d, total = Drawing(), 0.0

    def branch(parent: Box, token: str, at: tuple[float, float], probability: float) -> Box:
        chip = d.chip(token, at, "accent" if token == "[end]" else "plain", size=13)
        d.line(parent.right, chip.left, role="muted", width=1 + 3 * probability)
        x, y = (parent.right.x + chip.left.x) / 2, (parent.y + chip.y) / 2
        d.text(f"{probability:g}", (x - 7, y + (14 if chip.y > parent.y else -13)), size=12)
        return chip

    root = d.chip("[start]", (28, 76), size=13)
    for word, y, first, stop in (("oui", 32, 0.6, 0.7), ("non", 120, 0.4, 0.2)):
        opening = branch(root, word, (106, y), first)
        branch(opening, "[end]", (186, y - 20), stop)
        branch(branch(opening, "merci", (186, y + 20), 1 - stop), "[end]", (262, y + 20), 1)
        for offset, share in ((-20, first * stop), (20, first * (1 - stop))):
            d.text(f"{share:.2f}", (330, y + offset), "accent")
            total += share
        d.line((214, y - 20), (308, y - 20), role="muted", width=1, dashed=True)
    d.text("whole sentence", (356, -14), "accent", "end", 12)
    d.line((308, 158), (352, 158), width=1)
    d.text(f"{total:.2f}", (330, 172), bold=True)
    return Figure(
        "A tree of four sentences: oui, oui merci, non, and non merci. Each closes with the end "
        "token. Their probabilities are 0.42, 0.18, 0.08 and 0.32, which add up to one.",
        d,
    )


@torch.no_grad()
def unrolled() -> Figure:
    torch.manual_seed(2)
    words, cell, state, d = ["the", "red", "car"], torch.nn.GRUCell(3, 4), torch.zeros(4), Drawing()
    blocks = [d.block("cell", (78 + 100 * j, 60), "weight", width=40) for j in range(3)]
    for j, seen in enumerate(["nothing", "“the”", "“the red”", "“the red\ncar”"]):
        vector = d.vector(state, (28 + 100 * j, 60), upright=True, cell=14, scale=0.8)
        d.text(f"$h_{j}$", vector.bottom.moved(0, 12))
        d.text(seen, (vector.x, 10), "muted", size=12)
        if j:
            d.arrow(blocks[j - 1].right, vector.left)
        if j < len(words):
            d.arrow(vector.right, blocks[j].left)
            d.arrow(d.chip(words[j], (blocks[j].x, 122)).top, blocks[j].bottom)
            state = cell(2 * torch.randn(3), state)
    d.text("the state has read:", (4, -12), "muted", "start", 12)
    d.brace((56, 140), (300, 140), "one cell, with the same weights at every step", "weight")
    return Figure(
        "A state of four numbers passes through the same cell three times, taking in the, red and "
        "car. It changes at each step, and keeps its size.",
        d,
    )


def gru_wiring() -> Drawing:
    d = Drawing("Two paths to the new state")
    old, new = d.text("old\nstate", (22, 40), size=13), d.text("new\nstate", (338, 40), size=13)
    keep, join = d.operator("×", (180, 40), "accent"), d.operator("+", (272, 40))
    reset, take = d.operator("×", (104, 104), "weight"), d.operator("×", (272, 104), "accent")
    propose = d.block("proposal", (186, 104))
    for start, end in ((old, keep), (keep, join), (join, new), (reset, propose), (propose, take)):
        d.arrow(start.right, end.left)
    d.arrow((66, 40), (66, 104), reset.left)
    d.arrow(take.top, join.bottom)
    d.arrow(d.chip("input", (186, 152)).top, propose.bottom)
    d.text("update gate $z$: how much to keep", keep.top.moved(0, -14), "accent", size=12)
    d.text("$1 − z$", take.right.moved(6), "accent", "start", 12)
    d.note("reset gate $r$: how much of the past to use", (92, 144), 110, "weight", "middle")
    return d


def gru() -> LiveFigure:
    old, proposal = torch.tensor([0.8, -0.6, 0.4, 0.9]), torch.tensor([-0.8, 0.3, -0.2, 0.1])

    def draw(gate: float) -> Scene:
        z, d = torch.tensor([gate, 1, 0.5, 0]), Drawing("Each number has its own gate")
        new = z * old + (1 - z) * proposal
        rows: list[tuple[str, torch.Tensor, Role, float]] = [
            ("old state", old, "plain", 12),
            ("proposal", proposal, "plain", 42),
            ("gate $z$", z, "accent", 84),
            ("new state", new, "plain", 126),
        ]
        grids = [
            d.vector(numbers, (220, y), role, cell=(58, 24), digits=2, rows=[name], scale=1)
            for name, numbers, role, y in rows
        ]
        d.ring(Box.around(*(grid.column(0) for grid in grids)))
        for column, fate in enumerate(["kept", "mixed", "replaced"], start=1):
            d.text(fate, grids[-1].column(column).bottom.moved(0, 13), "muted", size=12)
        return Scene(
            [gru_wiring(), d],
            f"The first number takes {gate:.0%} from the old state, and {1 - gate:.0%} from the "
            "proposal.",
        )

    return LiveFigure(
        "In a GRU, the old state reaches the new state by two paths: directly, and through a "
        "proposal that also reads the input. The update gate sets the mix, number by number.",
        draw,
        Slider("First gate", [0, 0.25, 0.5, 0.75, 1], 0.75),
    )


def both_directions(d: Drawing, chips: Sequence[Box]) -> tuple[list[Box], list[Box]]:
    """The encoder's states: rightward above the sentence, and leftward below it."""
    above = [d.circle(chip.centre.moved(0, -42), 10, fill=0.1) for chip in chips]
    below = [d.circle(chip.centre.moved(0, 42), 10, fill=0.1) for chip in chips]
    for chip, over, under in zip(chips, above, below, strict=True):
        d.arrow(chip.top, over.bottom, role="muted", width=1)
        d.arrow(chip.bottom, under.top, role="muted", width=1)
    for first, second in itertools.pairwise(above):
        d.arrow(first.right, second.left)
    for first, second in itertools.pairwise(below):
        d.arrow(second.left, first.right)
    return above, below


def encoder_decoder() -> Figure:
    d = Drawing()
    chips = d.chips(["the", "red", "car", "[end]"], 60, xs=[75, 145, 215, 285])
    above, below = both_directions(d, chips)
    d.text("Encoder", (4, -8), anchor="start", bold=True)
    d.text("reads in both directions", (180, -8), "muted", size=12)
    context = d.vector([0.9, -0.4, 0.2, 0.7, -0.8, 0.5], (180, 150), "value", cell=18)
    d.line((4, 150), context.left, role="muted", width=1, dashed=True)
    d.line(context.right, (356, 150), role="muted", width=1, dashed=True)
    d.arrow(above[-1].right, (330, 18), (330, 124), (180, 124), context.top, role="value")
    d.arrow(below[0].bottom, (75, 124), (180, 124), context.top, role="value")
    d.text("context $c$", context.right.moved(6, 13), "value", "start", bold=True)
    d.text("Decoder", (4, 168), anchor="start", bold=True)

    words, xs = ["[start]", "la", "voiture", "rouge", "[end]"], [32 + 74 * i for i in range(5)]
    states = [d.block(f"$s_{i}$", (x, 228), width=34) for i, x in enumerate(xs)]
    written = d.chips(words, 288, ["muted" if w == "[start]" else "plain" for w in words], xs)
    for state in states:
        d.arrow(context.bottom, (180, 188), (state.x, 188), state.top, role="value")
    for i, state in enumerate(states[1:]):
        d.arrow(states[i].right, state.left)
        d.arrow(state.bottom, written[i + 1].top)
        d.arrow(written[i].top.moved(8), state.bottom.moved(-14), role="accent", dashed=True)
    d.text("each word goes back in at the next step", (180, 316), "accent", size=12)
    return Figure(
        "The encoder reads 'the red car' rightward and leftward. Its two last states make the "
        "context, which goes to every step of the decoder. The decoder writes 'la voiture rouge'.",
        d,
    )


def teacher_forcing() -> Figure:
    xs, truth = [100, 172, 246, 320], ["la", "voiture", "rouge", "[end]"]
    cases = {
        "Training: true words go in": (truth, ["le", *truth[1:]], "the mistake goes no further"),
        "Translating: its own words go in": (
            ["le", "camion", "rouge"],
            ["le", "camion", "rouge", "[end]"],
            "one mistake leads to another",
        ),
    }
    panels = []
    for title, (fed, guesses, remark) in cases.items():
        d = Drawing(title)
        inputs, outputs = (
            d.chips(
                row, y, ["plain" if w in ("[start]", *truth) else "accent" for w in row], xs, 12
            )
            for row, y in ((["[start]", *fed[:3]], 120), (guesses, 24))
        )
        states = [d.circle((x, 72), 10, fill=0.1) for x in xs]
        for below, state, above in zip(inputs, states, outputs, strict=True):
            d.arrow(below.top, state.bottom)
            d.arrow(state.top, above.bottom)
        for i, state in enumerate(states[1:]):
            d.arrow(states[i].right, state.left, role="muted")
            if fed is not truth:
                start, end = outputs[i].bottom.moved(8), inputs[i + 1].top.moved(-8)
                d.arrow(start, end, role="accent", dashed=True)
        for label, y in {"guesses": 24, "decoder": 72, "inputs": 120}.items():
            d.text(label, (4, y), "muted", "start", 12)
        d.text(remark, (210, -4), "accent", size=12)
        panels.append(d)
    return Figure(
        "The decoder wrongly guesses 'le'. In training it is still given the true word 'la' next. "
        "In translation it is given its own 'le', and goes on to the wrong noun, 'camion'.",
        *panels,
    )


@torch.no_grad()
def padding() -> Figure:
    left, xs = Drawing("In the loss"), [84, 156, 228, 300]
    batch = [
        (["la", "voiture", "rouge", "[end]"], [0.7, 1.4, 0.7, 0.0]),
        (["oui", "[end]", "[pad]", "[pad]"], [0.9, 0.5]),
    ]
    for row, (words, losses) in enumerate(batch):
        real, y = [word != "[pad]" for word in words], 12 + 66 * row
        left.chips(words, y, ["plain" if kept else "muted" for kept in real], xs)
        padded, at = [*losses, 0, 0][:4], (192, y + 27)
        left.vector(padded, at, cell=(72, 20), digits=1, rows=["loss"], scale=3, allowed=[real])
    counted = [loss for _, losses in batch for loss in losses]
    left.text(
        f"divide by {len(counted)} real tokens, not by 8 cells", (192, 140), "accent", size=12
    )

    translator = attnbook.load("bahdanau", device="cpu")
    model, vocabulary = translator.model, translator.vocabulary
    ids = vocabulary.encode("the car") + [vocabulary.pad_id] * 3
    embedded = model.get_submodule("embedding")(torch.tensor(ids))
    states, _ = model.get_submodule("encoder.rightward")(embedded)
    right, words = Drawing("In the encoder"), readable(vocabulary.pieces(ids))
    roles: list[Role] = ["muted" if word == "[pad]" else "plain" for word in words]
    chips = right.chips(words, 136, roles, [35 + 58 * j for j in range(len(ids))], size=13)
    vectors = [
        right.vector(state[:5], (chip.x, 68), upright=True, cell=13, scale=1)
        for chip, state in zip(chips, states, strict=True)
    ]
    for chip, vector in zip(chips, vectors, strict=True):
        right.arrow(chip.top, vector.bottom, role="muted", width=1)
    for vector, after in itertools.pairwise(vectors):
        right.arrow(vector.right, after.left)
    right.text("take this\nstate", right.ring(vectors[-4]).top.moved(0, -19), "accent", size=12)
    right.text("not this\none", vectors[-1].top.moved(0, -20), "muted", size=12)
    return Figure(
        "A batch of two sentences, with the losses of two padding tokens crossed out. Beside it, "
        "an encoder's state goes on changing as it reads padding after the end of its sentence.",
        left,
        right,
    )
