"""Print the tables of docs/benchmarks.md from the result files. A test holds the page to them."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

GOAL = 42.0  # sacreBLEU on the validation set, decoded greedily by both systems

Runs = dict[str, dict[str, Any]]


def read(name: str) -> Runs:
    return json.loads((Path(__file__).parents[1] / "results" / f"{name}.json").read_text("utf-8"))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def scores(run: dict[str, Any]) -> list[str]:
    test = run["test"]
    values = run["valid"]["sacrebleu"], test["sacrebleu"], test["chrf"], test["tokenised_bleu"]
    return [f"{value:.1f}" for value in values]


SCORES = ("Validation", "Test", "Test chrF", "Test tokenised BLEU")


def timed_training(runs: Runs) -> str:
    rows = (
        [name.capitalize(), f"{run['steps']:,}", *scores(run), f"{run['peak_memory_mb']} MB"]
        for name, run in runs.items()
    )
    return table(["Run", "Steps", *SCORES, "Peak memory"], rows)


def benchmark(runs: Runs) -> str:
    """Each system is given its fastest decoding."""
    us, joey = runs["attnbook"], runs["joeynmt"]
    last = us["checks"][-1], joey["checks"][-1]
    speeds = [check["tokens"] / check["seconds"] for check in last]
    times = [f"{c['seconds']:.0f} (reached {c['greedy_valid_bleu']:.1f})" for c in last]
    reached = all(check["greedy_valid_bleu"] >= GOAL for check in last)
    sooner = f"{last[1]['seconds'] / last[0]['seconds']:.1f}×" if reached else "not reached"
    decoding = min(us["decoding_seconds"]), min(joey["decoding_seconds"].values())
    rows = [
        [
            "Target tokens trained per second",
            *(f"{speed:,.0f}" for speed in speeds),
            f"{speeds[0] / speeds[1]:.1f}×",
        ],
        [f"Seconds of training to {GOAL:.0f} sacreBLEU", *times, sooner],
        [
            "Seconds to decode 1,000 sentences, beam 5",
            *(f"{seconds:.1f}" for seconds in decoding),
            f"{decoding[1] / decoding[0]:.1f}×",
        ],
    ]
    return table(["Measure", "attnbook", "JoeyNMT", "Ratio"], rows)


def decoding(runs: Runs) -> str:
    """CTranslate2 is given the better of its batch sizes."""
    systems = runs["beam 5"]["systems"]
    labels = {
        "attnbook": "attnbook",
        "exact": "attnbook, `--exact`",
        "float32": "CTranslate2, float32",
        "int8": "CTranslate2, int8",
    }
    fastest = {
        label: min(
            (min(s["seconds"]), s["sacrebleu"]) for n, s in systems.items() if n.startswith(kind)
        )
        for kind, label in labels.items()
    }
    rows = (
        [label, f"{seconds:.2f}", f"{seconds / fastest['attnbook'][0]:.2f}×", f"{bleu:.1f}"]
        for label, (seconds, bleu) in fastest.items()
    )
    return table(["System", "Seconds", "Our speed against it", "sacreBLEU"], rows)


def training_speed(runs: Runs) -> str:
    systems = runs["transformer"]["systems"]
    before = max(systems["first release"]["speeds"])
    rows = (
        [
            name.capitalize(),
            f"{max(system['speeds']):,} ({max(system['speeds']) / before:.2f}×)",
            f"{system['valid_loss']:.2f}",
            f"{system['operations']:.0f}",
        ]
        for name, system in systems.items()
    )
    return table(["Version", "Tokens a second", "Validation loss", "Operations a step"], rows)


def fine_tuning(runs: Runs) -> str:
    rows = ([name, f"{run['multi30k']:.1f}", f"{run['tatoeba']:.1f}"] for name, run in runs.items())
    return table(["Recipe", "New pairs' kind (Multi30k)", "Old pairs' kind (Tatoeba)"], rows)


def joeynmt_peer(runs: Runs) -> str:
    rows = ([str(run["rate"]), f"{run['greedy_valid_bleu']:.1f}"] for run in runs.values())
    return table(["Peak rate", "sacreBLEU"], rows)


def shipped(runs: Runs) -> str:
    """The Transformer's entry is that of its first stage, to which the second is added."""
    second = read("second_stage")
    runs["transformer"] = second | {
        "weights": second["training"]["weights"],
        "training_seconds": runs["transformer"]["training_seconds"] + second["training"]["seconds"],
    }
    rows = (
        [f"`{name}`", f"{run['weights']:,}", f"{run['training_seconds'] / 60:.0f}", *scores(run)]
        for name, run in runs.items()
    )
    return table(["Model", "Weights", "Minutes", *SCORES], rows)


def second_stage(runs: Runs) -> str:
    stages = runs["first stage, test"], runs["second stage, test"]
    rows = (
        [label.format(kind), *(f"{stage[measure][kind]:.1f}" for stage in stages)]
        for measure, label in {"copied": "Copies {} (%)", "sacrebleu": "sacreBLEU, {}"}.items()
        for kind in stages[0][measure]
    )
    return table(["On the test set", "First stage alone", "As shipped"], rows)


def playground(runs: Runs) -> str:
    columns = {
        "First sentence, ms": "first_sentence_ms",
        "Later ones, median": "median_sentence_ms",
        "A key's wait, median": "median_key_wait_ms",
        "Its longest": "longest_key_wait_ms",
        "MB": "megabytes",
    }
    rows = ([f"`{name}`", *(f"{run[c]:g}" for c in columns.values())] for name, run in runs.items())
    return table(["Model", *columns], rows)


def published_row(language: str, runs: Runs) -> dict[str, str]:
    train, valid, test = runs["train"], runs["valid"], runs["test"]
    low, high = test["interval"]
    return {
        "Into": language,
        "Steps": f"{train['steps']:,}",
        "Minutes": f"{train['command_seconds'] / 60:.0f}",
        "Length penalty": f"{test['length_penalty']:g}",
        "Validation tokenised BLEU": f"{max(valid['tokenised_bleu']):.1f}",
        "Test tokenised BLEU": f"{test['tokenised_bleu']:.1f} ({low:.1f} to {high:.1f})",
        "Test sacreBLEU": f"{test['sacrebleu']:.1f}",
        "Test chrF": f"{test['chrf']:.1f}",
    }


def published_score(runs: Runs) -> str:
    rows = (
        published_row("French", runs),
        published_row("French, dropout 0.3", read("published_score_dropout")),
        published_row("German", read("published_score_german")),
    )
    return table(list(rows[0]), (list(row.values()) for row in rows))


def shakespeare(runs: Runs) -> str:
    rows = (
        [
            f"`{preset}`",
            *(f"{run[count]:,}" for count in ("weights", "steps")),
            f"{run['command_seconds'] / 60:.1f}",
            f"{run['valid']['loss']:.3f}",
        ]
        for preset, run in runs.items()
    )
    return table(["Preset", "Weights", "Steps", "Minutes", "Validation loss"], rows)


def smollm(runs: Runs) -> str:
    (run,) = runs.values()
    ours, theirs = (max(run["tokens_per_second"][name]) for name in ("attnbook", "transformers"))
    row = {
        "Our tokens a second": f"{ours:.1f} ({ours / theirs:.2f}×)",
        "Theirs": f"{theirs:.1f}",
        "Same greedy text": "Yes" if run["same_text"] else "No",
        "Largest difference in a logit": f"{run['logit_difference']:.5f}",
    }
    return table(list(row), [list(row.values())])


def published() -> list[str]:
    """Each table is named after its result file. Decoding has a second, from another processor."""
    speeds = benchmark, joeynmt_peer, decoding, training_speed, playground
    qualities = timed_training, published_score, shipped, second_stage, fine_tuning
    tables = [make(read(make.__name__)) for make in (*qualities, *speeds, shakespeare, smollm)]
    return [*tables, decoding(read("decoding_avx2"))]


if __name__ == "__main__":
    print("\n\n".join(published()))
