"""Train the `multi30k` preset, choose its length penalty on validation, and score the test set."""

import argparse
from pathlib import Path

import numpy as np
from sacrebleu.metrics import BLEU

import attnbook
from attnbook.data import Corpus, load_corpus
from attnbook.metrics import moses_tokenise
from attnbook.models.sizes import count_weights
from experiments.common import cli_runs
from experiments.common.records import RUNS, Result, ResultFile

LENGTH_PENALTIES = (0.5, 1.0, 1.5, 2.0)
RESULT_FILES = {"fr": "published_score", "de": "published_score_german"}


def train(flags: str, folder: Path) -> Result:
    result = cli_runs.train(flags, folder, resume=True)
    model = attnbook.load(folder).model
    return {**result, "weights": count_weights(model)}


def validate(folder: Path, corpus: Corpus) -> Result:
    translator, pairs = attnbook.load(folder), corpus.valid
    scores = [translator.evaluate(pairs, length_penalty=each).scores for each in LENGTH_PENALTIES]
    return {
        "length_penalties": LENGTH_PENALTIES,
        "tokenised_bleu": [round(score.tokenised_bleu, 2) for score in scores],
        "sacrebleu": [round(score.sacrebleu, 2) for score in scores],
    }


def bootstrap(translations: list[str], references: list[str], language: str) -> list[float]:
    """The range of tokenised BLEU in 95% of 1,000 resampled test sets."""
    metric = BLEU(tokenize="none", force=True, effective_order=True)
    tokenised = moses_tokenise(translations, language), moses_tokenise(references, language)
    pairs = zip(*tokenised, strict=True)
    each = (metric.sentence_score(ours, [theirs]) for ours, theirs in pairs)
    counts = np.array([[*one.counts, *one.totals, one.sys_len, one.ref_len] for one in each])
    draws = np.random.default_rng(0).integers(len(counts), size=(1000, len(counts)))
    sums = (counts[draw].sum(axis=0).tolist() for draw in draws)
    scores = [BLEU.compute_bleu(row[:4], row[4:8], *row[8:]).score for row in sums]
    return np.quantile(scores, [0.025, 0.975]).round(2).tolist()


def test(folder: Path, corpus: Corpus, length_penalty: float) -> Result:
    found = attnbook.load(folder).evaluate(corpus.test, length_penalty=length_penalty)
    references = [only for (only,) in found.references]
    return {
        "length_penalty": length_penalty,
        "sentences": len(found.sources),
        "tokenised_bleu": round(found.scores.tokenised_bleu, 2),
        "interval": bootstrap(found.translations, references, corpus.target_language),
        "sacrebleu": round(found.scores.sacrebleu, 2),
        "signature": found.scores.signature,
        "chrf": round(found.scores.chrf, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", choices=tuple(RESULT_FILES), default="fr")
    parser.add_argument("--minutes", type=int, help="in place of the preset's steps")
    parser.add_argument("--steps", type=int, help="in place of the preset's")
    parser.add_argument("--dropout", type=float, help="in place of the preset's")
    options = vars(parser.parse_args())
    given = (f"--{flag} {value}" for flag, value in options.items() if value is not None)
    flags = f"--preset multi30k --data multi30k {' '.join(given)}"
    name = RESULT_FILES[options["target"]] + ("" if options["dropout"] is None else "_dropout")
    results, folder = ResultFile(name), RUNS / name
    corpus = load_corpus("multi30k", target=options["target"])

    results.run("train", lambda: train(flags, folder))
    valid = results.run("valid", lambda: validate(folder, corpus))
    best = valid["length_penalties"][np.argmax(valid["tokenised_bleu"])]
    results.run("test", lambda: test(folder, corpus, best))


if __name__ == "__main__":
    main()
