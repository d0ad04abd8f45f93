"""Questions on chapters 10 to 12."""

import math
from random import Random
from types import SimpleNamespace
from typing import Any

import torch
import torch.nn.functional as F

from attnbook.attention import soft_lookup
from attnbook.attention.sliding import window_mask
from attnbook.attention.tiled import Tiles, absorb, nothing_seen, spans
from attnbook.comparison.results import Comparison, student_factor
from exams.question import Part, Question, Template, everywhere, floats, tenths, vector, vectors


def comparison_of(scores: list[list[float]]) -> Comparison:
    runs: Any = {str(n): [SimpleNamespace(bleu=x) for x in row] for n, row in enumerate(scores)}
    return Comparison(runs)


def margin(draw: Random) -> Question:
    baseline, variant = tenths(draw, 3, 400, 415), tenths(draw, 3, 408, 425)
    comparison = comparison_of([baseline, variant])
    return Question(
        "Is the gap real?",
        "Over three seeds, a baseline scores {baseline} BLEU, and a variant {variant}. With four "
        "degrees of freedom, Student's t stays within 2.776 of zero 95% of the time.",
        Part(
            "What is the variant's mean minus the baseline's?",
            comparison.gap("1"),
            "Average each three first.",
        ),
        Part(
            "What gap, in either direction, would two equally good designs exceed in one "
            "comparison of twenty?",
            comparison.margin(),
            "Average the two sample variances to get s². Take 2.776 s √(2/3).",
        ),
        baseline=baseline,
        variant=variant,
    )


def pooled_noise(draw: Random) -> Question:
    scores = [tenths(draw, 2, low, low + 15) for low in draw.sample(range(300, 400, 10), 3)]
    standard_error = comparison_of(scores).margin() / student_factor(3)
    return Question(
        "Pooling the noise",
        "Three settings were each run with two seeds, and scored {scores}. Suppose that the noise "
        "is the same in all three.",
        Part(
            "Estimate the standard deviation of one run.",
            standard_error,  # which is s √(2/N), and N is 2
            "Sum the squares about each setting's mean. Divide by K (N − 1) = 3. Take the root.",
        ),
        scores=scores,
    )


def seeds_needed(draw: Random) -> Question:
    noise, gap = draw.choice([4, 5, 8, 10]), draw.choice([3, 7, 9])  # in tenths of a point
    return Question(
        "How many seeds?",
        "From seed to seed, a score has the standard deviation σ = {noise}. We compare the means "
        "of two designs, with N seeds for each.",
        Part(
            "What is the gap's standard error at N = 3?",
            noise / 10 * (2 / 3) ** 0.5,
            "σ √(2/N).",
        ),
        Part(
            "What is the least N at which a gap of {gap} is two standard errors or more?",
            math.ceil(8 * noise**2 / gap**2),
            "8σ² / gap², rounded up.",
        ),
        noise=noise / 10,
        gap=gap / 10,
    )


def false_winner(draw: Random) -> Question:
    ideas, seeds = draw.randint(4, 12), draw.randint(2, 4)
    return Question(
        "A false winner",
        "We try {ideas} ideas, and none makes any difference. Each is compared with the baseline "
        "N = {seeds} times, on fresh runs of both, so each comparison is a toss of a coin.",
        Part("What is the chance that a given idea wins every time?", 0.5**seeds, "(1/2)^[N]."),
        Part(
            "What is the chance that at least one does?",
            1 - (1 - 0.5**seeds) ** ideas,
            "One minus the chance that none does.",
        ),
        ideas=ideas,
        seeds=seeds,
    )


def alignment_errors(draw: Random) -> Question:
    sure = [*zip(range(1, 5), draw.sample(range(1, 5), 4), strict=True)]
    others = [(i, j) for i in range(1, 5) for j in range(1, 5) if (i, j) not in sure]
    *possible, wrong, also_wrong = draw.sample(others, 4)
    right = draw.sample(sure, draw.randint(1, 3)) + possible[: draw.randint(1, 2)]
    links = sorted(right + [wrong, also_wrong][: draw.randint(1, 2)])
    errors = len({*links} - {*sure, *possible}) + len({*sure} - {*links})
    return Question(
        "The alignment error rate",
        "A sentence's sure links are {sure}. The links {possible} are possible but not sure. An "
        "aligner proposes {links}.",
        Part(
            "What is its alignment error rate, from 0 to 100?",
            100 * errors / (len(links) + len(sure)),
            "Count the impossible proposals and the sure links missed. Divide by the number of "
            "proposals plus the number of sure links.",
        ),
        sure=sure,
        possible=possible,
        links=links,
    )


def pieces_to_words(draw: Random) -> Question:
    shares = [(0.1, 0.2, 0.7), (0.1, 0.3, 0.6), (0.15, 0.35, 0.5)]
    rows = [draw.sample(row, 3) for row in shares]
    word = floats(rows)[:, 1:].sum(1)
    return Question(
        "From pieces to words",
        "At steps 1 to 3, a decoder gives three source pieces the weights {rows}. The last two "
        "pieces are one source word. Steps 1 and 2 write one target word. What is the weight "
        "between those words",
        Part("as the rows stand?", word[:2].mean(), "Sum over source pieces. Average over steps."),
        Part(
            "in the shifted reading, where a piece takes the row of the next step?",
            word[1:].mean(),
            "The same, with rows 2 and 3.",
        ),
        rows=rows,
    )


def same_output(draw: Random) -> Question:
    low, middle, high = sorted(vector(draw, 3, -9, 9))
    weights, values = draw.sample([0.2, 0.3, 0.5], 3), [low, middle, high]
    context, _ = soft_lookup(floats([weights]).log(), floats([values])[..., None], everywhere(3))
    return Question(
        "Other weights, the same output",
        "Three values are {values}, one number each. Their weights are {weights}.",
        Part("What is the context?", context, "The weighted sum."),
        Part(
            "Other weights give the same context, and 0 to the second value. What weight do they "
            "give to the third?",
            (context - low) / (high - low),
            "Solve (1 − α) v_1 + α v_3 = c.",
        ),
        values=values,
        weights=weights,
    )


def ablation(draw: Random) -> Question:
    contexts, row, off = vectors(draw, 3, 2), vector(draw, 6, -4, 4), draw.randint(1, 3)
    gates = (torch.arange(1, 4) != off)[:, None]
    return Question(
        "Switching a head off",
        "Three heads give a token the contexts {contexts}. The first row of W_O is {row}. What is "
        "the first component of the layer's output",
        Part(
            "with every head?",
            F.linear(floats(contexts).flatten(), floats([row])),
            "Join the contexts end to end, and dot with the row.",
        ),
        Part(
            "with head {off} switched off, counting from 1?",
            F.linear((gates * floats(contexts)).flatten(), floats([row])),
            "That head's context becomes zero. The others are not rescaled.",
        ),
        contexts=contexts,
        row=row,
        off=off,
    )


def online_softmax(draw: Random) -> Question:
    *first, last = sorted(vector(draw, 3, 1, 5))
    values = vector(draw, 3, -5, 5)
    column = floats(values)[:, None]
    before = absorb(nothing_seen(column), floats([first]), column[:2])
    after = absorb(before, floats([[last]]), column[2:])
    return Question(
        "The online softmax",
        "A query reads two keys with the scores {first}, and then one with the score {last}. The "
        "three values are {values}. It keeps the top score M, and the total Z = Σ exp(e_j − M).",
        Part("What is Z after two keys?", before.total, "M is the larger of the first two."),
        Part(
            "What is Z after all three?",
            after.total,
            "With the new top score M′, multiply (a) by exp(M − M′), and add 1.",
        ),
        Part("What is the context?", after.weighted / after.total, "Σ exp(e_j − M′) v_j, over Z."),
        first=first,
        last=last,
        values=values,
    )


def tiles(draw: Random) -> Question:
    b = draw.choice([16, 32, 64])
    n = b * draw.randint(4, 9)
    blank = torch.zeros(1, 1, n, 1)
    table = Tiles(blank, blank, everywhere(n), causal=True, size=b)
    visited = [scores for rows in spans(n, b) for _, scores in table.across(rows)]
    return Question(
        "Attention in tiles",
        "One causal head reads n = {n} tokens, in square tiles of side b = {b}. It skips the "
        "tiles that are all mask.",
        Part("How many tiles does it compute?", len(visited), "m (m + 1) / 2, where m = n / b."),
        Part(
            "How many of the scores in them are masked?",
            sum(int(scores.isinf().sum()) for scores in visited),
            "b (b − 1) / 2 in each of the m tiles on the diagonal.",
        ),
        n=n,
        b=b,
    )


def sliding_window(draw: Random) -> Question:
    w, layers, n = draw.randint(4, 9), draw.randint(2, 6), draw.randint(50, 90)
    mask = window_mask(n, n, w)
    return Question(
        "A sliding window",
        "In each of N = {layers} layers, a token attends to the last w = {w} tokens, itself "
        "included. The text has n = {n} tokens.",
        Part(
            "How many tokens, itself included, can affect the last one's output?",
            (mask.double().matrix_power(layers)[-1] > 0).sum(),
            "Each layer reaches w − 1 further: N (w − 1) + 1.",
        ),
        Part("How many scores does one head need?", mask.sum(), "n w, less w (w − 1) / 2."),
        layers=layers,
        w=w,
        n=n,
    )


def cache_size(draw: Random) -> Question:
    layers, H, G = draw.choice([12, 24, 32]), draw.choice([16, 32]), draw.choice([2, 4, 8])
    d_k, T, w = draw.choice([64, 128]), draw.choice([8192, 16384]), draw.choice([1024, 4096])
    return Question(
        "The size of a cache",
        "A model has N = {layers} layers, each with H = {H} heads of width d_k = {d_k}. It has "
        "read T = {T} tokens, and a number takes two bytes. How many MiB, of 2^[20] bytes, does "
        "its cache take",
        Part("as it stands?", 4 * layers * H * d_k * T // 2**20, "2 N H d_k T numbers."),
        Part(
            "with G = {G} groups of heads, and a window of w = {w} tokens?",
            4 * layers * G * d_k * w // 2**20,
            "G takes the place of H, and w that of T.",
        ),
        layers=layers,
        H=H,
        G=G,
        d_k=d_k,
        T=T,
        w=w,
    )


TEMPLATES: dict[int, tuple[Template, ...]] = {
    10: (margin, pooled_noise, seeds_needed, false_winner),
    11: (alignment_errors, pieces_to_words, same_output, ablation),
    12: (online_softmax, tiles, sliding_window, cache_size),
}
