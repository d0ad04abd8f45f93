"""How attention learns where to look, and where a trained model looks."""

import itertools
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from drawings.ch02 import ANNOTATIONS, WORDS, place, scores_for, triangle, weight_bars
from drawings.kit import COLOURS, Drawing, Figure, LiveFigure, Scene, Slider, plot, plot_runs


def descent() -> LiveFigure:
    wanted, rate, steps = ANNOTATIONS[WORDS.index("red")], 2, 9
    history = [scores_for("noun")]
    for _ in range(steps):
        scores = history[-1].clone().requires_grad_()
        loss = (scores.softmax(0) @ ANNOTATIONS - wanted).square().sum() / 2
        history.append((scores - rate * torch.autograd.grad(loss, scores)[0]).detach())
    track = [place(scores.softmax(0) @ ANNOTATIONS) for scores in history]
    assert history[0][0] < history[1][0] > history[-1][0]  # "the" rises, and then falls

    def draw(step: int) -> Scene:
        scores, weights = history[step], history[step].softmax(0)
        plane = triangle("The loss wants the context at “red”", weights)
        plane.line(*track, role="accent", width=1, dashed=True)
        changes = zip(WORDS, (history[step + 1] - scores).tolist(), strict=True)
        moves = ", ".join(f"“{word}” by {x:+.2f}".replace("-", "−") for word, x in changes)
        return Scene(
            [plane, weight_bars("The scores follow", scores, weights)],
            f"The next step will change the score of {moves}.",
        )

    return LiveFigure(
        "The context starts near car, and the loss wants it at red. Each step of gradient descent "
        "raises the score of red and lowers that of car, and the context moves towards red.",
        draw,
        Slider("Steps of learning", range(steps), 0),
    )


def short_path() -> Figure:
    words, xs = ["I", "want", "to", "buy", "a", "red", "car"], [30 + 50 * j for j in range(7)]
    fixed, attention = Drawing("Fixed context: a long chain"), Drawing("Attention: one hop")
    for d, x in ((fixed, xs[-1]), (attention, 180)):
        chips = d.chips(words, 160, ["accent" if word == "want" else "plain" for word in words], xs)
        states = [d.circle((chip.x, 118), 9, fill=0.1) for chip in chips]
        context = d.block("$c$" if d is fixed else "$c_i$", (x, 56), "value", width=40)
        d.arrow(d.block("loss", (x, 4), width=40).bottom, context.top, role="accent", width=4)
        for chip, state in zip(chips, states, strict=True):
            d.line(chip.top, state.bottom, role="muted", width=1)
        if d is fixed:
            d.arrow(context.bottom, states[-1].top, role="accent", width=4)
            for hops, (later, earlier) in enumerate(itertools.pairwise(states[::-1]), start=1):
                d.arrow(later.left, earlier.right, role="accent", width=4 * 0.65**hops)
            d.text("the gradient shrinks at every hop", (150, 90), "accent", size=12)
        else:
            for state, after in itertools.pairwise(states):
                d.line(state.right, after.left, role="muted", width=1)
            for state in states:
                d.arrow(context.bottom, state.top, role="accent")
            d.note("every word gets a share", (244, 46), 100, "accent")
    return Figure(
        "With a fixed context, the gradient walks back through the encoder's states and fades. "
        "With attention, it goes from the context straight to every state.",
        fixed,
        attention,
    )


def gradients(norms: Mapping[tuple[str, int], Tensor], lengths: Sequence[int]) -> Figure:
    """`norms` has a [seed, position] table for each design and length."""
    longest = lengths[-1]
    along = plot(f"Along a sentence of {longest} tokens", xlabel="Source position")
    middle = plot("At the middle token", xlabel="Tokens in the source", xticks=lengths)
    for ax in (along, middle):
        ax.set(ylabel="Size of the gradient", yscale="log")
    for name, role, style in (("attention", "weight", "-"), ("fixed context", "muted", "--")):
        runs, colour = norms[name, longest].T, COLOURS[role]
        along.plot(range(1, longest + 1), runs, style, color=colour, linewidth=0.9)
        seeds = torch.stack([norms[name, n][:, n // 2] for n in lengths], dim=1)
        plot_runs(middle, lengths, seeds, style, color=colour, label=name)
    middle.set_ylim(along.get_ylim())
    middle.legend(loc="lower left")
    return Figure(
        "Gradient size on a logarithmic axis. Along a sentence, the fixed context gives a deep V "
        "and attention a nearly level line. As sentences grow, the middle token's gradient falls "
        "steeply with a fixed context, and gently with attention.",
        along,
        middle,
    )


def alignment(weights: Tensor, source: Sequence[str], target: Sequence[str]) -> Figure:
    d = Drawing()
    grid = d.matrix(weights, (190, 160), cell=24, rows=target, columns=source)
    for french, english in (("voiture", "car"), ("rouge", "red")):
        cell = d.ring(grid.cell(target.index(french), source.index(english)))
    d.arrow(cell.left.moved(-26), cell.left.moved(-3), role="accent")
    d.text("a step back", cell.left.moved(-30), "accent", "end", 12, bold=True)
    return Figure(
        "A heat map of attention weights, with English tokens along the top and French tokens down "
        "the side. The strong cells run roughly down the diagonal, and step back from car to red.",
        d,
    )
