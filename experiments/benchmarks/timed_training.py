"""How well do the two translators score on Multi30k after 5 and after 10 minutes?

Choose flags on the validation set. Run this on an otherwise idle machine.
"""

import argparse
import functools
from pathlib import Path

from experiments.common import cli_runs
from experiments.common.records import RESULTS, RUNS, Result, ResultFile

EXTRA_FLAGS = {
    ("transformer", 5): "",
    ("bahdanau", 5): "",
    ("transformer", 10): "--dropout 0.1",
    ("bahdanau", 10): "--dropout 0.05 --muon-rate 0.015 --learning-rate 0.008",
}


def flags(arch: str, minutes: int) -> str:
    return f"--arch {arch} --data multi30k --minutes {minutes} {EXTRA_FLAGS[arch, minutes]}".strip()


def measure(arch: str, minutes: int) -> Result:
    folder = RUNS / f"{arch}-{minutes}-minutes"
    result = cli_runs.train(flags(arch, minutes), folder)
    scores = {split: cli_runs.evaluate(folder, "multi30k", split) for split in ("valid", "test")}
    return {**result, **scores}


def run(minutes: int, folder: Path) -> dict[str, Result]:
    """A stored run is kept unless its flags have changed."""
    results, runs = ResultFile("timed_training", folder), {}
    for arch in ("transformer", "bahdanau"):
        key = f"{arch}, {minutes} minutes"
        is_stale = results.read().get(key, {}).get("flags") != flags(arch, minutes)
        runs[key] = results.run(key, functools.partial(measure, arch, minutes), again=is_stale)
    return runs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=int, choices=(5, 10))
    parser.add_argument("--results", type=Path, default=RESULTS, help="folder of result files")
    options = parser.parse_args()
    run(options.minutes, options.results)
