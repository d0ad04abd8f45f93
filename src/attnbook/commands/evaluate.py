"""Score a model on a corpus's held-out text."""

import argparse
import csv
import dataclasses
import io
import json
from pathlib import Path

from attnbook.commands.data_flags import add_data_flags, given_data_flags
from attnbook.commands.held_out import corpus_for, pairs_to_score
from attnbook.commands.language_model import report_loss
from attnbook.commands.translate import BEAM_SIZE, LENGTH_PENALTY, add_model_arguments
from attnbook.devices import allow_onednn
from attnbook.disk import make_folder, write_atomically
from attnbook.errors import require
from attnbook.generator import holds_language_model
from attnbook.metrics import sentence_bleu, tokeniser_for
from attnbook.translator import SHIPPED_NAMES, Evaluation, load

TABLE, SCORES = "translations.tsv", "scores.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add_data_flags(parser, required=True)
    parser.add_argument(
        "--split",
        choices=("valid", "test", "all"),
        help="default: test, or valid for a text with none",
    )
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"write {TABLE} and {SCORES} here")
    parser.add_argument("--overwrite", action="store_true", help="replace those files")


def table(evaluation: Evaluation) -> str:
    """One row for each source. Its further references, if any, take further columns."""
    most = max(map(len, evaluation.references))
    tokeniser = tokeniser_for(evaluation.references)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    further = [f"reference_{number}" for number in range(2, most + 1)]
    writer.writerow(["source", "translation", "sentence_bleu", "reference", *further])
    for source, translation, references in zip(
        evaluation.sources, evaluation.translations, evaluation.references, strict=True
    ):
        bleu = f"{sentence_bleu(translation, references, tokeniser=tokeniser):.2f}"
        writer.writerow([source, translation, bleu, *references, *[""] * (most - len(references))])
    return text.getvalue()


def run(options: argparse.Namespace) -> None:
    if options.model in SHIPPED_NAMES or not holds_language_model(options.model):
        options.split = options.split or "test"
        report_translations(options)
        return
    is_default = (options.beam_size, options.length_penalty) == (BEAM_SIZE, LENGTH_PENALTY)
    require(is_default, "--beam-size and --length-penalty do not apply to a language model")
    file = options.out / SCORES if options.out else None
    require(options.overwrite or not (file and file.exists()), f"{file} exists; add --overwrite")
    report_loss(options, given_data_flags(options), file)


def report_translations(options: argparse.Namespace) -> None:
    allow_onednn()
    translator = load(options.model, device=options.device)
    corpus = corpus_for(translator, **given_data_flags(options))
    pairs = pairs_to_score(translator, corpus, options.split)
    if options.out is not None:
        for path in (options.out / TABLE, options.out / SCORES):
            require(options.overwrite or not path.exists(), f"{path} exists; add --overwrite")
        make_folder(options.out)

    evaluation = translator.evaluate(pairs, options.beam_size, options.length_penalty)
    scores = evaluation.scores
    summary = {
        "data": corpus.name,
        "split": options.split,
        "sentences": len(evaluation.sources),
        "beam_size": options.beam_size,
        "length_penalty": options.length_penalty,
        **dataclasses.asdict(scores),
    }
    as_json = json.dumps(summary, indent=2)
    as_text = (
        f"{corpus.name} {options.split}, {len(evaluation.sources):,} sentences\n"
        f"sacreBLEU           {scores.sacrebleu:5.1f}  {scores.signature}\n"
        f"chrF                {scores.chrf:5.1f}\n"
        f"tokenised BLEU      {scores.tokenised_bleu:5.1f}\n"
        f"mean sentence BLEU  {scores.mean_sentence_bleu:5.1f}"
    )
    print(as_json if options.json else as_text)
    if options.out is not None:
        write_atomically(options.out / TABLE, table(evaluation).encode())
        write_atomically(options.out / SCORES, (as_json + "\n").encode())
