"""The manual's figures are those of the result files."""

import json
import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parent.parent
BENCHMARKS = (ROOT / "docs" / "benchmarks.md").read_text(encoding="utf-8")


def results(name):
    return json.loads((ROOT / "experiments" / "results" / f"{name}.json").read_text("utf-8"))


def test_the_tables_are_current():
    for table in runpy.run_path(str(ROOT / "experiments/benchmarks/tables.py"))["published"]():
        assert table in BENCHMARKS, (
            "paste in the output of `python -m experiments.benchmarks.tables`"
        )


def test_each_run_has_its_command():
    runs = results("shipped") | results("timed_training")
    long_runs = (results(f"published_score{end}")["train"] for end in ("", "_dropout", "_german"))
    for run in [*runs.values(), *long_runs]:
        assert f"attnbook train {run['flags']} --out" in BENCHMARKS


def test_the_readme_repeats_the_test_scores():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    timed, shipped = results("timed_training"), results("shipped")
    shipped["transformer"] = results("second_stage")
    for arch in shipped:
        runs = timed[f"{arch}, 5 minutes"], timed[f"{arch}, 10 minutes"], shipped[arch]
        cells = [arch.title(), *(f"{run['test']['sacrebleu']:.1f}" for run in runs)]
        assert f"| {' | '.join(cells)} |" in readme
    best = results("published_score")
    assert f"{best['test']['tokenised_bleu']:.1f} tokenised BLEU" in readme
    assert f"{best['train']['command_seconds'] / 60:.0f} minutes" in readme
    german = results("published_score_german")["test"]["tokenised_bleu"]
    assert f"two hours reach {german:.1f}" in readme


def test_the_readme_repeats_the_ratios_to_joeynmt():
    table = BENCHMARKS.partition("## Beside JoeyNMT")[2].partition("\n## ")[0]
    text = (ROOT / "README.md").read_text(encoding="utf-8").partition("Beside JoeyNMT")[2]
    ratios = re.findall(r"([\d.]+)× \|", table)
    assert len(ratios) == 3 and re.findall(r"([\d.]+) times", text)[:3] == ratios


def test_the_readme_repeats_the_language_models_loss():
    loss = results("shakespeare")["shakespeare"]["valid"]["loss"]
    assert f"validation loss of {loss:.3f}" in (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_times_for_teachers_are_current():
    teaching = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
    shown = re.findall(r"([\d.]+) min \|", teaching)
    assert shown == [f"{run['seconds'] / 60:.1f}" for _, run in sorted(results("labs").items())]
    (graded,) = results("grading").values()
    assert f"took {graded['seconds']:.0f} seconds" in teaching


def test_the_figures_for_loading_are_current():
    data = (ROOT / "docs" / "data.md").read_text(encoding="utf-8")
    runs = results("loading").values()
    for run in (run for run in runs if "pairs" in run):
        assert f"| {run['pairs']:,} | {run['seconds']:.0f} | {run['peak_memory_mb']:,} |" in data
    slowest = max(run["seconds"] for run in runs if "refusal" in run)
    assert f"refused in {slowest:.1f} seconds" in data
