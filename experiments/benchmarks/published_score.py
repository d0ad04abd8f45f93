"""Train the `multi30k` preset, choose its length penalty on validation, and score the test set."""

import numpy as np
from sacrebleu.metrics import BLEU

import attnbook
from attnbook.data import load_corpus
from attnbook.metrics import moses_tokenise
from experiments.common import cli_runs
from experiments.common.records import RUNS, Result, ResultFile

FLAGS = "--preset multi30k --data multi30k"
FOLDER = RUNS / "published-score"
LENGTH_PENALTIES = (0.5, 1.0, 1.5, 2.0)


def train() -> Result:
    result = cli_runs.train(FLAGS, FOLDER, resume=True)
    model = attnbook.load(FOLDER).model
    return {**result, "weights": sum(weight.numel() for weight in model.parameters())}


def validate() -> Result:
    translator, pairs = attnbook.load(FOLDER), load_corpus("multi30k").valid
    scores = [translator.evaluate(pairs, length_penalty=each).scores for each in LENGTH_PENALTIES]
    return {
        "length_penalties": LENGTH_PENALTIES,
        "tokenised_bleu": [round(score.tokenised_bleu, 2) for score in scores],
        "sacrebleu": [round(score.sacrebleu, 2) for score in scores],
    }


def bootstrap(translations: list[str], references: list[str]) -> list[float]:
    """The range of tokenised BLEU in 95% of 1,000 resampled test sets."""
    metric = BLEU(tokenize="none", force=True, effective_order=True)
    pairs = zip(moses_tokenise(translations, "fr"), moses_tokenise(references, "fr"), strict=True)
    each = (metric.sentence_score(ours, [theirs]) for ours, theirs in pairs)
    counts = np.array([[*one.counts, *one.totals, one.sys_len, one.ref_len] for one in each])
    draws = np.random.default_rng(0).integers(len(counts), size=(1000, len(counts)))
    sums = (counts[draw].sum(axis=0).tolist() for draw in draws)
    scores = [BLEU.compute_bleu(row[:4], row[4:8], *row[8:]).score for row in sums]
    return np.quantile(scores, [0.025, 0.975]).round(2).tolist()


def test(length_penalty: float) -> Result:
    pairs = load_corpus("multi30k").test
    found = attnbook.load(FOLDER).evaluate(pairs, length_penalty=length_penalty)
    return {
        "length_penalty": length_penalty,
        "sentences": len(found.sources),
        "tokenised_bleu": round(found.scores.tokenised_bleu, 2),
        "interval": bootstrap(found.translations, [only for (only,) in found.references]),
        "sacrebleu": round(found.scores.sacrebleu, 2),
        "signature": found.scores.signature,
        "chrf": round(found.scores.chrf, 2),
    }


if __name__ == "__main__":
    results = ResultFile("published_score")
    results.run("train", train)
    valid = results.run("valid", validate)
    best = valid["length_penalties"][np.argmax(valid["tokenised_bleu"])]
    results.run("test", lambda: test(best))
