"""Lab 8: the cache, beam search, BLEU and the bootstrap."""

import itertools
import math
import random
import statistics
from collections.abc import Sequence
from typing import Any

import torch
from sacrebleu.metrics import BLEU
from torch import Tensor

from attnbook.course.checking import oracles
from attnbook.course.checking.exercise import Exercise, one_lab
from attnbook.course.checking.masks import (
    CAUSAL_MISTAKES,
    causal_mask,
)
from attnbook.course.checking.portability import check_portable
from attnbook.course.checking.returns import unpack_like
from attnbook.course.checking.trial import (
    Crash,
    Mistake,
    Trial,
    close,
    insist,
    verify,
    verify_plain,
)
from attnbook.course.exercises.lab05 import each_head

HEADS = "batch heads length head"
VOCAB, END, START, MAX_LENGTH = 3, 1, 2, 4
NO_CACHE = (
    "the cache that you return is None. Return the new one, with this call's keys and values."
)
Caches = Sequence[Sequence[Tensor]]

# Each (beam size, penalty) asks one thing more than the last, so the first to fail is a clue.
NARROW = (
    "a narrow beam loses the best sentence. Extend to the full `beam_size` at every step. Check "
    "that the caches follow their prefixes, and that T includes the end token."
)
NEVER_ENDS = "here no sentence takes the end token. At the last step, all count as finished."
SEARCHES = {
    (1, 0.0): "a beam of 1 must take the likeliest token, until the end token or `max_length`.",
    (99, 0.0): (
        "a beam this wide must find the likeliest sentence. Start from one prefix only. Check that "
        "the caches follow their prefixes, and that unfinished ones count at `max_length`."
    ),
    (99, 2.0): (
        "with a penalty, you choose the wrong sentence. Check the formula, that T includes the end "
        "token and not the start, and that the caches follow their prefixes."
    ),
    (2, 1.0): NARROW,
    (3, 3.0): NARROW,
}


def check_cache(cached_attention: Any, trial: Trial) -> None:
    batch, width = trial.random.sample((3, 4, 5), 2)
    queries, keys, values = torch.randn(3, batch, 2, 7, width)
    full, _ = each_head(queries, keys, values, oracles.earlier(7, 7) >= 0)
    cache = None
    for start, end in itertools.pairwise((0, 3, 4, 7)):
        q, k, v = (x[:, :, start:end] for x in (queries, keys, values))
        result = trial.call(cached_attention, queries=q, keys=k, values=v, cache=cache)
        context, cache = unpack_like(result, context=q.shape, cache=None)
        insist(cache is not None, NO_CACHE)
        seen, behind = (keys[:, :, :end], values[:, :, :end]), oracles.earlier(end - start, end)
        pair = unpack_like(cache, keys=seen[0], values=seen[1])
        for name, actual, expected in zip(("keys", "values"), pair, seen, strict=True):
            general = f"the new cache must hold the old {name}, and then the new ones."
            insist(getattr(actual, "shape", None) != k.shape or start == 0, general)
            verify(name, HEADS, actual, expected, general)
        masks = {words: causal_mask(behind, mistake) for mistake, words in CAUSAL_MISTAKES.items()}
        masks["the mask takes the queries for the first positions. They are the last."] = (
            behind >= start
        )
        wrong = {} if close(context, full[:, :, start:end]) else masks
        mistakes = {words: each_head(q, *seen, mask)[0] for words, mask in wrong.items()}
        general = "the contexts must equal those of one full pass under the causal mask."
        verify("context", HEADS, context, full[:, :, start:end], general, mistakes)
    check_portable(cached_attention, queries=q, keys=k, values=v, cache=cache)


def check_extend(extend: Any, trial: Trial) -> None:
    prefixes, vocab = trial.sizes(2)
    scores, log_probs = -torch.rand(prefixes), torch.randn(prefixes, vocab).log_softmax(-1)
    pairs = itertools.product(range(prefixes), range(vocab))
    ranked = sorted(((scores[p] + log_probs[p, t], p, t) for p, t in pairs), reverse=True)
    for size in (prefixes + 2, 1, len(ranked) + 5):
        try:
            result = trial.call(extend, scores=scores, log_probs=log_probs, beam_size=size)
        except RuntimeError as error:
            insist(size <= len(ranked), "there may be fewer extensions than `beam_size`.")
            raise error
        expected = [torch.tensor(column) for column in zip(*ranked[:size], strict=True)]
        best, parents, tokens = unpack_like(
            result, scores=expected[0], parents=expected[1], tokens=expected[2]
        )
        alone = log_probs.flatten().sort(descending=True).values[:size]
        mistakes = {"the prefixes' own scores are not added.": alone}
        general = "keep the best totals over all the prefixes and tokens, best first."
        verify("scores", "beam", best, expected[0], general, mistakes)
        verify("parents", "beam", parents, expected[1], "a parent is the flat index // vocab.")
        verify("tokens", "beam", tokens, expected[2], "a token is the flat index % vocab.")
        insist(parents.dtype == tokens.dtype == torch.long, "indices must be whole numbers.")


def check_reorder(reorder: Any, trial: Trial) -> None:
    caches = [tuple(torch.randn(2, 4, 2, *trial.sizes(2))) for _ in range(3)]
    parents = torch.tensor([2, 0, 2, 1, trial.random.randrange(4)])
    result = trial.call(reorder, caches=caches, parents=parents)
    insist(
        isinstance(result, list | tuple) and len(result) == 3,
        "return one pair for each block. `parents` picks rows of each tensor, not of the list.",
    )
    for actual, old in zip(result, caches, strict=True):
        pair = unpack_like(actual, keys=old[0][parents], values=old[1][parents])
        for name, new, part in zip(("keys", "values"), pair, old, strict=True):
            general = f"row i of the {name} must be row `parents[i]` of the old {name}."
            insist(getattr(new, "shape", None) != part.shape, general)
            verify(name, HEADS, new, torch.stack([part[p] for p in parents]), general)
    insist(reorder(caches, parents) is not caches, "you change `caches`. Build a new list.")


class ToyModel:
    """Random next-token probabilities for every prefix. It knows a prefix only from its cache."""

    def __init__(self, seed: int, end_bias: float = 0.0) -> None:
        draw = random.Random(seed)
        lengths = range(MAX_LENGTH)
        prefixes = [p for n in lengths for p in itertools.product(range(VOCAB), repeat=n)]
        logits = torch.tensor([[draw.gauss(0, 1) for _ in range(VOCAB)] for _ in prefixes])
        logits[:, END] += end_bias
        self.table = dict(zip(prefixes, logits.log_softmax(-1), strict=True))

    def __call__(self, tokens: Tensor, caches: Caches) -> tuple[Tensor, Caches]:
        history = tokens[:, None]
        if caches:
            insist(
                len(caches[0][0]) == len(tokens),
                "the caches have one number of rows and the tokens another. Reorder the caches.",
            )
            history = torch.cat([caches[0][0], history], dim=1)
        insist(len(tokens) > 0, "stop when no prefix is left.")
        insist(history.shape[1] <= MAX_LENGTH, "you take more than `max_length` steps.")
        insist((history[:, 0] == START).all(), "feed the start token first, and keep the caches.")
        insist((history != END).all(), "a finished sentence must leave the beam.")
        rows = [self.table[tuple(row[1:])] for row in history.tolist()]
        return torch.stack(rows), [(history, history)]

    def score(self, ids: Sequence[int], penalty: float = 0.0) -> float:
        total = sum(self.table[tuple(ids[:i])][token].item() for i, token in enumerate(ids))
        return total / ((5 + len(ids)) / 6) ** penalty

    def finished(self, beam_size: int) -> list[list[int]]:
        """Every sentence that finishes in the beam. With a wide one, that is every sentence."""
        prefixes: list[list[int]] = [[]]
        ended = []
        for _ in range(MAX_LENGTH):
            grown = [[*prefix, token] for prefix in prefixes for token in range(VOCAB)]
            kept = sorted(grown, key=self.score, reverse=True)[:beam_size]
            ended += [ids for ids in kept if ids[-1] == END]
            prefixes = [ids for ids in kept if ids[-1] != END]
        return ended + prefixes


def check_beam_search(beam_search: Any, trial: Trial) -> None:
    # The last four are slow to end, because a mixed-up cache shows only in a long sentence.
    models = [ToyModel(trial.random.getrandbits(32), bias) for bias in [0.0] * 8 + [-3.0] * 4]
    for (beam_size, penalty), model in itertools.product(SEARCHES, models):
        finished = model.finished(beam_size)
        best = max((model.score(ids, penalty), ids) for ids in finished)[1]
        mistakes = {
            "leave the start token out.": [START, *best],
            "keep the end token.": best[:-1] if best[-1] == END else None,
            "the length penalty is not applied, or is wrong, or the search stops too soon.": max(
                finished, key=model.score
            ),
            "you return the first sentence to finish. A later one may be better.": finished[0],
        }
        if beam_size > VOCAB**MAX_LENGTH:  # among a few sentences, chance could pick the worst
            worst = min(finished, key=model.score)
            mistakes["you return the worst sentence. The highest score is the best."] = worst
        trial.last_call = f"beam_size {beam_size}, max_length {MAX_LENGTH}, penalty {penalty}"
        try:
            actual = beam_search(model, START, END, beam_size, MAX_LENGTH, penalty)
        except ValueError as error:
            if "empty" not in str(error) or any(END in ids for ids in finished):
                raise
            raise Crash(NEVER_ENDS, error) from error
        insist(not isinstance(actual, Tensor), "return a list of ids, not a tensor.")
        actual = list(actual) if isinstance(actual, tuple) else actual
        insist(
            not (isinstance(actual, list) and any(isinstance(part, list) for part in actual)),
            "return one flat list: the ids of the best sentence, without its score.",
        )
        verify_plain(actual, best, SEARCHES[beam_size, penalty], mistakes)


def check_matches(matches: Any, trial: Trial) -> None:
    a, b, c = trial.random.sample(["le", "chat", "dort", "ici"], 3)
    for translation, reference, k, expected, diagnosis in [
        ([a, b, c], [c, a, b, "."], 1, (3, 3), "count the translation's matches, and its k-grams."),
        ([a, b, c], [c, a, b, "."], 2, (1, 2), "a sentence of n words has n − k + 1 k-grams."),
        ([a, a, a, b], [a, c, a], 1, (2, 4), "credit a k-gram as often as the reference has it."),
        (
            [a, b],
            [a, b, a, b],
            2,
            (1, 1),
            "credit a k-gram only as often as the translation has it.",
        ),
        ([a], [a, b, c], 3, (0, 0), "a sentence of fewer than k words has no k-grams."),
        (["a", "bc"], ["ab", "c"], 2, (0, 1), "keep the words of a k-gram apart, as a tuple."),
    ]:
        trial.last_call = f"{translation}, {reference}, k = {k}"
        result = matches(translation, reference, k)
        actual = unpack_like(result, matches=expected[0], total=expected[1])
        if expected[1] and actual[1] != expected[1]:
            diagnosis = "a translation of n words has n − k + 1 k-grams, repeats included."
        verify_plain(actual, expected, diagnosis)


def check_bleu(bleu: Any, trial: Trial) -> None:
    draw, metric = trial.random, BLEU(tokenize="none", smooth_method="none")
    references = [draw.choices("abcdef", k=length) for length in (5, 9, 14, 20)]
    edited = [
        [*words[:4], *(w if draw.random() < 0.8 else "x" for w in words[4:])]
        for words in references
    ]
    shorter, longer = [words[:-1] for words in edited], [[*words, "y"] for words in edited]
    mixed = shorter[:2] + longer[2:]
    no_four_grams, none_match = [["a", "b"]] * 4, [[*words[:3], "x", "y"] for words in references]
    for translations in (edited, shorter, longer, mixed, no_four_grams, none_match):
        lines, wanted = ([" ".join(words) for words in x] for x in (translations, references))
        score = metric.corpus_score(lines, [wanted])
        alone = [
            metric.corpus_score([line], [[ref]]).score
            for line, ref in zip(lines, wanted, strict=True)
        ]
        precise = score.score / score.bp
        first_three = math.prod(precision / 100 for precision in score.precisions[:3])
        mistakes = {
            "the score runs from 0 to 100.": score.score / 100,
            "the brevity penalty is missing, or has c and r the wrong way round.": precise,
            "a long translation gets a reward. The penalty is at most 1.": precise
            * math.exp(1 - score.ref_len / score.sys_len),
            "that is a mean of sentences' scores. Pool the counts first.": statistics.mean(alone),
            "take the geometric mean of the precisions.": score.bp
            * statistics.mean(score.precisions),
            "p₄ is left out. k runs over `range(1, 5)`.": 100 * score.bp * first_three**0.25,
            "`product ** 1 / 4` is a quarter of the product. Write `** 0.25`.": (
                100 * score.bp * (precise / 100) ** 4 / 4
            ),
        }
        try:
            actual = bleu(translations, references)
        except (ZeroDivisionError, ValueError) as error:
            if score.score > 0:
                raise
            raise Mistake("with no match for some k, return 0.") from error
        insist(actual is not None, "your function returns None. Is a `return` missing?")
        as_tensors = {words: torch.tensor([value]) for words, value in mistakes.items()}
        general = (
            "it differs from sacreBLEU. Check the formula's brackets, and that the counts and the "
            "lengths are summed over all the sentences."
        )
        verify(
            "BLEU",
            "one",
            torch.tensor([float(actual)]),
            torch.tensor([score.score]),
            general,
            as_tensors,
        )


def check_bootstrap(paired_bootstrap: Any, trial: Trial) -> None:
    count, rounds = 20 + trial.sizes(1)[0], 30
    first, second, references = ([(name, i) for i in range(count)] for name in "ABR")
    typical = sum(range(count))  # scores are measured from this, so that either system may win
    calls: dict[str, list[list[int]]] = {"A": [], "B": []}

    def metric(translations: list[Any], wanted: list[Any]) -> float:
        draw = [i for _, i in translations]
        insist(
            {name for name, _ in wanted} == {"R"}, "the references are `metric`'s second argument."
        )
        insist(draw == [i for _, i in wanted], "each translation must keep its own reference.")
        system = translations[0][0]
        calls[system].append(draw)
        return (sum(draw) - typical) * (3 if system == "A" else 1)

    def run(seed: int) -> list[float]:
        result = paired_bootstrap(metric, first, second, references, rounds, seed)
        insist(result is not None, "your function returns None. Is a `return` missing?")
        return [float(difference) for difference in result]

    differences = run(seed=0)
    draws = list(calls["A"])
    insist(len(draws) == rounds, "score each system once in each of the `rounds`.")
    insist(draws == calls["B"], "the test is not paired: score both systems on the same draw.")
    insist({len(draw) for draw in draws} == {count}, "draw as many sentences as there are.")
    insist(any(len(set(draw)) < count for draw in draws), "draw with replacement.")
    insist(draws[0] != draws[1], "every round has the same draw. Make one generator, at the start.")
    expected = [2 * (sum(draw) - typical) for draw in draws]
    mistakes = {
        "subtract the second's score from the first's.": [-x for x in expected],
        "keep the sign of each difference: it says which system won.": list(map(abs, expected)),
    }
    verify_plain(differences, expected, "return a list of each round's difference.", mistakes)
    drawn = {i for draw in draws for i in draw}
    insist(len(drawn) == count, "some sentence is never drawn. Check the ends of your range.")
    insist(run(0) == differences, "one seed gave two results. Draw from `random.Random(seed)`.")
    insist(run(1) != differences, "two seeds gave one result. Draw from `random.Random(seed)`.")


EXERCISES = one_lab(
    Exercise("cache", "cached_attention", check_cache),
    Exercise("extend", "extend", check_extend, counterparts=("best_extensions", "top_of_table")),
    Exercise("reorder", "reorder", check_reorder, counterparts=("select_rows",)),
    Exercise(
        "beam-search",
        "beam_search",
        check_beam_search,
        ("extend", "reorder"),
        counterparts=("beam_search", "plain_beam_search"),
    ),
    Exercise("matches", "matches", check_matches),
    Exercise(
        "bleu",
        "bleu",
        check_bleu,
        ("matches",),
        counterparts=("corpus_bleu", "tokenised_bleu", "score"),
    ),
    Exercise("bootstrap", "paired_bootstrap", check_bootstrap),
)
