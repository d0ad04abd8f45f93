"""Does a user's file load in linear time, and how soon is a bomb refused? Run on an idle machine.

Each case runs in a process of its own, so that the peak memory is its own. The files are written
to a temporary folder, and the largest takes about 400 MB.
"""

import argparse
import csv
import functools
import gzip
import json
import sys
import tempfile
import time
from pathlib import Path

from attnbook import AttnbookError
from attnbook.data import load_corpus, pocket
from attnbook.data.files.unpacking import MAX_BYTES
from experiments.common.cli_runs import peak_memory_mb
from experiments.common.records import RESULTS, Result, ResultFile

# What each bomb repeats, until it is twice the limit on size.
BOMBS = {"one line": b"a", "short lines": b"a\tb\n", "long lines": b"a" * 997 + b"\tb\n"}


def load_here(path: Path) -> None:
    started = time.perf_counter()
    try:
        corpus = load_corpus(path)
        result: Result = {"pairs": len(corpus.train) + len(corpus.valid) + len(corpus.test)}
    except AttnbookError as error:
        result = {"refusal": str(error).replace(str(path), path.name)}
    result["seconds"] = round(time.perf_counter() - started, 2)
    path.with_suffix(".json").write_text(json.dumps(result), encoding="utf-8")


def load_apart(path: Path) -> Result:
    memory = peak_memory_mb(
        [sys.executable, "-m", "experiments.benchmarks.loading", "--load", str(path)]
    )
    result = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    return {**result, "file_mb": round(path.stat().st_size / 1e6, 1), "peak_memory_mb": memory}


def table(folder: Path, count: int) -> Result:
    """Distinct pairs. A curly apostrophe makes Python keep two bytes for each French character."""
    sentences, path = pocket.generate(1000), folder / "pairs.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["en", "fr"])
        for number in range(count):
            pair = sentences[number % len(sentences)]
            writer.writerow(
                [f"Today {number}: {pair.source}", f"Aujourd’hui {number} : {pair.target}"]
            )
    result = load_apart(path)
    assert result["pairs"] == count
    return {**result, "microseconds_per_pair": round(1e6 * result["seconds"] / count, 1)}


def bomb(folder: Path, repeated: bytes) -> Result:
    size, path = 10_000_000, folder / "bomb.gz"
    # Gzip files that are joined end to end are one gzip file.
    path.write_bytes(gzip.compress(repeated * (size // len(repeated))) * (2 * MAX_BYTES // size))
    result = load_apart(path)
    assert "over the limit" in result["refusal"]
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, nargs="+", default=[125_000, 500_000, 2_000_000])
    parser.add_argument("--results", type=Path, default=RESULTS, metavar="DIR")
    parser.add_argument("--load", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.load:
        load_here(options.load)
        sys.exit()
    results = ResultFile("loading", options.results)
    with tempfile.TemporaryDirectory() as scratch:
        for count in options.pairs:
            results.run(f"{count:,} pairs", functools.partial(table, Path(scratch), count))
        for name, repeated in BOMBS.items():
            results.run(f"bomb, {name}", functools.partial(bomb, Path(scratch), repeated))
