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
REAL, SLOW = {"tags": [lab_files.REAL_CORPUS]}, {"tags": [lab_files.SLOW]}


def cell(source, stored="", **metadata):
    outputs = [new_output("stream", name="stdout", text=stored)] if stored else []
    return new_code_cell(source, outputs=outputs, execution_count=1, metadata=metadata)


def html_cell(shown, stored):
    source = f"display({{'text/plain': {shown!r}, 'text/html': 'new'}}, raw=True)"
    output = new_output("display_data", data={"text/plain": stored, "text/html": "old"})
    return new_code_cell(source, outputs=[output], execution_count=1)


def run_pytest(folder, *flags, mode=""):
    for part in ("conftest.py", "pyproject.toml", "tests/notebooks/sanitise.cfg"):
        (folder / part).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / part, folder / part)
    # As from a shell, even if this test is itself in a worker.
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "OMP_"))}
    return subprocess.run(
        [sys.executable, "-m", "pytest", "--nbval", "-v", "-p", "nbval.plugin", *flags, "."],
        cwd=folder,
        env=variables
        | {"ATTNBOOK_REAL_DATA": mode, "PYTHONUTF8": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    ).stdout


def outcomes(folder, cells, *flags, mode=""):
    nbformat.write(new_notebook(cells=cells), folder / "planted.ipynb")
    return re.findall(r"Cell \d+ (PASSED|FAILED|SKIPPED)", run_pytest(folder, *flags, mode=mode))


def test_only_marked_results_may_change(tmp_path):
    cases = [
        (cell("print(0.125)", "0.125\n"), "PASSED"),
        (cell("print(0.126)", "0.125\n"), "FAILED"),
        (cell("print('BLEU ≈ 96.4')", "BLEU ≈ 95.1\n"), "PASSED"),
        (cell("print('BLEU ≈ nan')", "BLEU ≈ 95.1\n"), "FAILED"),
        (cell("print('≈ 1.0 in 30 steps')", "≈ 2.0 in 20 steps\n"), "FAILED"),
        (cell("print('a ⇒ un')", "a ⇒ une\n"), "PASSED"),
        (cell("print('the ⇒ un')", "a ⇒ un\n"), "FAILED"),
        (html_cell("<SliderFigure>", "<SliderFigure>"), "PASSED"),
        (html_cell("<Another>", "<SliderFigure>"), "FAILED"),
        (cell("1 / 0", **REAL), "SKIPPED"),
        (cell("print(1)", "2\n", **SLOW), "FAILED"),
    ]
    assert outcomes(tmp_path, [case for case, _ in cases]) == [outcome for _, outcome in cases]


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "changed"), [("short", "PASSED"), ("full", "FAILED")])
def test_real_corpus_cells_run_when_asked(tmp_path, mode, changed):
    cells = [cell("print(1)", "2\n", **REAL), cell("1 / 0", **REAL), cell("print(1)", "2\n")]
    assert outcomes(tmp_path, cells, mode=mode) == [changed, "FAILED", "FAILED"]


def test_a_quick_run_leaves_out_the_slow_cells_and_compares_the_rest(tmp_path):
    cells = [cell("x = 1"), cell("x = 2", **SLOW), cell("print(x)", "1\n"), cell("print(x)", "2\n")]
    assert outcomes(tmp_path, cells, "-m", "not slow") == ["PASSED", "PASSED", "FAILED"]


@pytest.mark.slow
def test_in_parallel_a_notebook_keeps_its_kernel_its_order_and_one_thread(tmp_path):
    first = cell("import os; x = int(os.environ['OMP_NUM_THREADS'])")
    cells = [first, *(cell("x += 1; print(x)", f"{n}\n") for n in range(2, 9))]
    for name in ("one", "two"):
        nbformat.write(new_notebook(cells=cells), tmp_path / f"{name}.ipynb")
    report = run_pytest(tmp_path, "-p", "xdist.plugin", "-n", "2")
    ran = set(re.findall(r"\[(gw\d)\].* PASSED (one|two)", report))
    assert " 16 passed" in report and len(ran) == len(dict(ran)) == 2, report


@pytest.mark.slow
def test_a_wrong_answer_in_a_solution_fails(tmp_path):
    solution = nbformat.read(ROOT / "solutions" / "02-bahdanau.ipynb", as_version=4)
    setup, answer, check = [c for c in solution.cells if c.cell_type == "code"][1:4]
    wrong = cell(answer.source.replace("dim=-1", "dim=0"))
    again = new_code_cell(check.source, outputs=check.outputs, execution_count=1)
    assert outcomes(tmp_path, [setup, answer, check, wrong, again]) == ["PASSED"] * 4 + ["FAILED"]


@pytest.mark.slow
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


@pytest.mark.slow
def test_refresh_can_keep_the_slow_outputs_too(tmp_path):
    path = tmp_path / "small.ipynb"
    cells = [cell("1 / 0", "slow\n", **SLOW), cell("print(42)"), cell("1 / 0", "real\n", **REAL)]
    nbformat.write(new_notebook(cells=cells), path)
    assert refresh_outputs.main(["--keep-real", "--keep-slow", str(path)]) == 0
    texts = [stored["outputs"][0]["text"] for stored in lab_files.read(path)["cells"]]
    assert texts == [["slow\n"], ["42\n"], ["real\n"]]
