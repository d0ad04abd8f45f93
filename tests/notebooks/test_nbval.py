"""nbval, under the project's own conftest.py, on small notebooks with planted faults."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import lab_files
import nbformat
import pytest
import refresh_outputs
from nbformat.v4 import new_code_cell, new_notebook, new_output

ROOT = Path(__file__).parents[2]
REAL = {"tags": ["real-corpus"]}


def cell(source, stored="", **metadata):
    outputs = [new_output("stream", name="stdout", text=stored)] if stored else []
    return new_code_cell(source, outputs=outputs, execution_count=1, metadata=metadata)


def outcomes(folder, cells, mode=""):
    for part in ("conftest.py", "tests/notebooks/sanitise.cfg"):
        (folder / part).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / part, folder / part)
    nbformat.write(new_notebook(cells=cells), folder / "planted.ipynb")
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "--nbval", "-v", "-p", "nbval.plugin", "planted.ipynb"],
        cwd=folder,
        env=os.environ
        | {"ATTNBOOK_REAL_DATA": mode, "PYTHONUTF8": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    return re.findall(r"Cell \d+ (PASSED|FAILED|SKIPPED)", result.stdout)


def test_only_marked_results_may_change(tmp_path):
    cases = [
        (cell("print(0.125)", "0.125\n"), "PASSED"),
        (cell("print(0.126)", "0.125\n"), "FAILED"),
        (cell("print('BLEU ≈ 96.4')", "BLEU ≈ 95.1\n"), "PASSED"),
        (cell("print('BLEU ≈ nan')", "BLEU ≈ 95.1\n"), "FAILED"),
        (cell("print('≈ 1.0 in 30 steps')", "≈ 2.0 in 20 steps\n"), "FAILED"),
        (cell("print('a ⇒ un')", "a ⇒ une\n"), "PASSED"),
        (cell("print('the ⇒ un')", "a ⇒ un\n"), "FAILED"),
        (cell("1 / 0", **REAL), "SKIPPED"),
    ]
    assert outcomes(tmp_path, [case for case, _ in cases]) == [outcome for _, outcome in cases]


@pytest.mark.parametrize(("mode", "changed"), [("short", "PASSED"), ("full", "FAILED")])
def test_real_corpus_cells_run_when_asked(tmp_path, mode, changed):
    cells = [cell("print(1)", "2\n", **REAL), cell("1 / 0", **REAL), cell("print(1)", "2\n")]
    assert outcomes(tmp_path, cells, mode) == [changed, "FAILED", "FAILED"]


def test_a_wrong_answer_in_a_solution_fails(tmp_path):
    solution = nbformat.read(ROOT / "solutions" / "02-bahdanau.ipynb", as_version=4)
    setup, answer, check = [c for c in solution.cells if c.cell_type == "code"][1:4]
    wrong = cell(answer.source.replace("dim=-1", "dim=0"))
    again = new_code_cell(check.source, outputs=check.outputs, execution_count=1)
    assert outcomes(tmp_path, [setup, answer, check, wrong, again]) == ["PASSED"] * 4 + ["FAILED"]


def test_refresh_stores_outputs_and_can_keep_the_real_ones(tmp_path):
    path = tmp_path / "small.ipynb"
    cells = [cell("print(6 * 7)", "old\n"), cell("1 / 0", "kept\n", **REAL)]
    nbformat.write(new_notebook(cells=cells), path)
    before = path.read_bytes()
    assert refresh_outputs.main([str(path)]) == 1
    assert path.read_bytes() == before

    assert refresh_outputs.main(["--keep-real", str(path)]) == 0
    texts = [stored["outputs"][0]["text"] for stored in lab_files.read(path)["cells"]]
    assert texts == [["42\n"], ["kept\n"]]
