"""The trained Transformer, at work on one sentence."""

import itertools
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

import torch
from torch import Tensor, nn

import attnbook
from attnbook.attention import causal_mask, padding_mask
from attnbook.figures.heads import layer_maps
from attnbook.models import Transformer
from drawings.kit import Box, Drawing, Figure, Grid, LiveFigure, Role, Scene, Slider, readable

SENTENCE, FOLLOWED = "She has a red car.", "car"


class SubLayer(NamedTuple):
    title: str
    numbers: Tensor  # attention weights, or the feed-forward network's hidden units
    keys: Sequence[str] = ()


class Trace:
    """The pass that writes the middle token of the model's own translation of `SENTENCE`."""

    @torch.no_grad()
    def __init__(self) -> None:
        translator = attnbook.load("transformer", device="cpu")
        model, self.vocabulary = translator.model.eval(), translator.vocabulary
        assert isinstance(model, Transformer) and model.config.norm == "pre"
        self.model, self.maps = model, layer_maps(translator, SENTENCE)

        source = self.vocabulary.encode(SENTENCE)
        target = self.vocabulary.encode(translator.translate([SENTENCE])[0])
        inputs = [self.vocabulary.bos_id, *target[: len(target) // 2]]
        self.tokens = {"encoder": self.labels(source), "decoder": self.labels(inputs)}
        self.places = {
            "encoder": self.tokens["encoder"].index(FOLLOWED),
            "decoder": len(inputs) - 1,
        }

        # In pre-norm, what goes into a norm is the residual stream itself.
        self.streams: dict[str, list[Tensor]] = {"encoder": [], "decoder": []}
        self.units: dict[str, list[Tensor]] = {"encoder": [], "decoder": []}
        with ExitStack() as hooks:
            for name, module in model.named_modules():
                if isinstance(module, nn.LayerNorm) or name.endswith("feed_forward.output"):
                    kept = self.streams if isinstance(module, nn.LayerNorm) else self.units
                    into = kept["encoder" if name.startswith("encoder") else "decoder"]
                    hook = module.register_forward_pre_hook(lambda _, x, k=into: k.append(x[0][0]))
                    hooks.enter_context(hook)
            model(torch.tensor([source]), torch.tensor([len(source)]), torch.tensor([inputs]))

    def labels(self, ids: Sequence[int]) -> list[str]:
        return readable(self.vocabulary.pieces(ids))

    @torch.no_grad()
    def guesses(self, stream: Tensor) -> tuple[list[str], Tensor]:
        """The likeliest next tokens, if the decoder ended with this stream."""
        best = self.model.project(self.model.decoder_norm(stream[-1])).softmax(0).topk(5)
        return self.labels(best.indices.tolist()), best.values

    def sub_layers(self, stack: str, number: int) -> list[SubLayer]:
        place, found = self.places[stack], []
        for kind, read in {"self": stack, "cross": "encoder"}.items():
            if layer := self.maps.get(f"{stack} {number}, {kind}"):
                keys = self.tokens[read]
                weights = layer.weights.mean(0)[place, : len(keys)]
                found.append(SubLayer(f"{kind}-attention reads", weights, keys))
        units = self.units[stack][number - 1][place]
        title = f"feed-forward: {int((units > 0).sum())} of {len(units)} units fire"
        return [*found, SubLayer(title, units)]


def towers(trace: Trace, opened: str) -> Drawing:
    d, parts = Drawing("The whole model"), dict[str, list[Box]]()

    def part(label: str, name: str, x: float, row: int, role: Role) -> Box:
        box = d.block(label, (x, 62 + 44 * row), role, width=124)
        d.hotspot(box, {"Open": name})
        return d.ring(box) if name == opened else box

    for stack, x, count in [
        ("encoder", 78, len(trace.model.encoder)),
        ("decoder", 282, len(trace.model.decoder)),
    ]:
        words = d.text(" ".join(trace.tokens[stack]).replace(" .", "."), (x, 18), size=12)
        parts[stack] = [words, part("embeddings", "embeddings", x, 0, "plain")]
        for n in range(1, count + 1):
            parts[stack].append(part(f"{stack} block {n}", f"{stack} {n}", x, n, "weight"))
    blocks, last = parts["decoder"][2:], parts["encoder"][-1]
    output = part("logits, softmax", "output", 282, len(blocks) + 1, "plain")
    (word, *_), _ = trace.guesses(trace.streams["decoder"][-1])
    parts["decoder"] += [output, d.chip(word, (282, output.y + 46), "accent")]
    for boxes in parts.values():
        for upper, lower in itertools.pairwise(boxes):
            d.arrow(upper.bottom, lower.top)

    turn = last.y + 32
    d.line(last.bottom, (last.x, turn), (180, turn), (180, blocks[0].y), role="key")
    d.line((180, turn), (180, blocks[-1].y), role="key")
    for block in blocks:
        d.arrow((180, block.y), block.left, role="key")
    d.note("every decoder block reads the encoder's last output", (16, turn + 22), 190, "key")
    return d


def opened_block(sub_layers: Sequence[SubLayer], streams: Sequence[Tensor], title: str) -> Drawing:
    d, scale = Drawing(title), float(torch.stack(list(streams))[:, :6].abs().max())
    vectors = [
        d.vector(stream[:6], (40, 100 * row), "accent", cell=12, scale=scale)
        for row, stream in enumerate(streams)
    ]
    for layer, before, after in zip(sub_layers, vectors, vectors[1:], strict=False):
        y = before.y
        box = d.rectangle(Box(223, y + 50, 270, 88), "muted", 0.04)
        plus = d.operator("+", (40, y + 68), "accent")
        d.arrow(before.bottom, plus.top, role="accent", width=2)
        d.arrow(plus.bottom, after.top, role="accent", width=2)
        d.arrow((40, y + 24), (box.left.x, y + 24))
        d.arrow((box.left.x, plus.y), plus.right)
        d.text(
            layer.title, (96, y + 18), "weight" if layer.keys else "plain", "start", 12, bold=True
        )
        if layer.keys:
            xs = [92 + 262 * (j + 0.5) / len(layer.keys) for j in range(len(layer.keys))]
            d.bars(layer.numbers, xs, y + 73, unit=44, width=16, digits=None)
            for x, key in zip(xs, layer.keys, strict=True):
                d.text(key, (x, y + 83), size=12)
        else:
            rows = layer.numbers[: len(layer.numbers) // 48 * 48].view(-1, 48)[:8]
            for i, j in (rows > 0).nonzero().tolist():
                d.circle((105 + 5 * j, y + 36 + 7 * i), 2, fill=0.8, style="flat")
    return d


def whole_model() -> LiveFigure:
    trace = Trace()

    def embeddings() -> tuple[Drawing, str]:
        d = Drawing("Each token becomes a vector")
        for stack, x in {"encoder": 110, "decoder": 295}.items():
            table, tokens = trace.streams[stack][0][:, :6], trace.tokens[stack]
            at = (x, 30 + 12 * len(tokens))
            d.ring(d.matrix(table, at, "plain", (16, 24), rows=tokens).row(trace.places[stack]))
        width = trace.model.config.d_model
        return d, f"We show 6 of a token's {width} numbers. Next we follow the two ringed tokens."

    def output() -> tuple[Drawing, str]:
        d, (words, chances) = Drawing("The next token"), trace.guesses(trace.streams["decoder"][-1])
        xs = [40 + 70 * j for j in range(len(words))]
        d.bars(chances, xs, 190, "accent", unit=150, width=30)
        for j, (x, word) in enumerate(zip(xs, words, strict=True)):
            d.chip(word, (x, 210 + 28 * (j % 2)), size=12)
        return d, (
            f"The decoder's last vector gives a probability to each of {len(trace.vocabulary):,} "
            f"tokens. We write “{words[0]}”, add it to the decoder's input, and go round again."
        )

    def block(stack: str, number: int) -> tuple[Drawing, str]:
        layers, place = trace.sub_layers(stack, number), trace.places[stack]
        streams = trace.streams[stack][len(layers) * (number - 1) : len(layers) * number + 1]
        token, attention = trace.tokens[stack][place], layers[-2]
        d = opened_block(layers, [x[place] for x in streams], f"The vector at “{token}”")
        if stack == "encoder":
            return d, f"“{token}” can read the whole sentence. Each result is added to its vector."
        most = attention.keys[int(attention.numbers.argmax())]
        words, chances = trace.guesses(streams[-1])
        return d, (
            f"Of the English tokens, “{token}” reads “{most}” most. If the model stopped after "
            f"this block, it would predict “{words[0]}” ({chances[0]:.0%})."
        )

    def draw(name: str) -> Scene:
        stack, _, number = name.partition(" ")
        ends = {"embeddings": embeddings, "output": output}
        inside, reading = block(stack, int(number)) if number else ends[name]()
        return Scene([towers(trace, name), inside], reading)

    blocks = [name.removesuffix(", self") for name in trace.maps if name.endswith("self")]
    return LiveFigure(
        "Two stacks of blocks. The encoder reads the English sentence. The decoder reads the "
        "French so far and the encoder's output, and predicts the next token. In an opened "
        "block, attention and a feed-forward network each add something to a token's vector.",
        draw,
        Slider("Open", ["embeddings", *blocks, "output"], blocks[-1]),
    )


def three_attentions() -> Figure:
    maps = layer_maps(attnbook.load("transformer", device="cpu"), SENTENCE)
    encoder, decoder, cross = (
        [layer for name, layer in maps.items() if stack in name and kind in name][-1]
        for stack, kind in (("encoder", "self"), ("decoder", "self"), ("decoder", "cross"))
    )
    english, french = readable(encoder.source_tokens), readable(decoder.source_tokens)
    n, steps = len(english), len(french)
    cell, real = 256 / (n + 1 + steps), padding_mask(torch.tensor([n]), n + 1)
    left, right = 74 + cell * (n + 1) / 2, 354 - cell * steps / 2
    upper, lower = cell * n / 2, cell * (n + steps / 2) + 30

    d, columns = Drawing(), [*english, "[pad]"]
    for layer, y, rows, name in [
        (encoder, upper, english, "1. encoder, self"),
        (cross, lower, french, "3. cross"),
    ]:
        weights = nn.functional.pad(layer.weights.mean(0), (0, 1))
        above = columns if layer is encoder else ()
        allowed = real.expand(len(rows), -1)
        grid = d.matrix(weights, (left, y), "weight", cell, None, rows, above, allowed=allowed)
        d.text(name, grid.bottom.moved(0, 13), "weight", size=13, bold=True)
    allowed = causal_mask(steps, steps)
    grid = d.matrix(decoder.weights.mean(0), (right, lower), "weight", cell, allowed=allowed)
    d.text("2. decoder, self", grid.bottom.moved(0, 13), "weight", size=13, bold=True)
    empty = Grid(right, upper, grid.width, cell * n, n, steps)
    d.rectangle(empty, "muted", 0, "dashed", radius=0)
    d.label_grid(empty, (), french)
    d.note("the encoder never reads the French", empty.centre, 100, "muted", "middle")
    d.text("queries", (8, cell * n + 15), "query", size=13, bold=True, turn=90)
    d.text("keys and values", (214, -64), "key", size=13, bold=True)
    return Figure(
        "A table of who reads whom. English reads English, with only padding crossed out. French "
        "reads French, with the future crossed out. French reads all of the English. English "
        "never reads French.",
        d,
    )
