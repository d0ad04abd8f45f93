"""The check's own bookkeeping, with small programs in place of the real checks."""

import time

import pytest

from experiments.benchmarks import gpu_check, gpu_runs
from experiments.benchmarks.gpu_check import Check


def test_the_parts_keep_to_their_times_and_cover_every_gpu_setting():
    assert max(gpu_check.SECONDS.values()) < 8 * 60 and sum(gpu_check.SECONDS.values()) < 25 * 60
    modern, t4 = gpu_check.all_checks("bfloat16"), gpu_check.all_checks("float16")
    assert {check.part for check in modern} == set(gpu_check.SECONDS)
    assert [c.precision for c in modern if c.name == "lab 07-transformer"] == [
        "bfloat16",
        "float16",
    ]
    assert {check.precision for check in t4} == {"float16"}


def test_it_tells_each_outcome_and_runs_again_only_what_did_not_pass(tmp_path, monkeypatch, capsys):
    note = f"open({str(tmp_path / 'ran')!r}, 'a').write"
    programs = {
        "good": f"{note}('g'); print('{{\"summary\": \"fast\"}}')",
        "bad": f"{note}('b'); 1 / 0",
        "idle": "print('3 skipped in 0.1s')",
    }
    checks = [
        Check(name, "tests", ["-c", code], "float16", False) for name, code in programs.items()
    ]
    checks.append(Check("corpus", "tests", ["-c", ""], "float16"))
    monkeypatch.setattr(gpu_check, "all_checks", lambda precision: checks)
    monkeypatch.setattr(gpu_check, "has_multi30k", lambda: False)
    monkeypatch.setattr(gpu_check, "RUNS", tmp_path)
    for _ in range(2):
        with pytest.raises(SystemExit, match="failed"):
            gpu_check.main(["--device", "cpu"])
    assert (tmp_path / "ran").read_text("utf-8") == "gbb"
    rows = [
        line.split() for line in capsys.readouterr().out.splitlines() if line.startswith("tests")
    ]
    assert [row[3] for row in rows[4:]] == ["passed", "FAILED", "skipped", "not"]
    assert rows[4][-1] == "fast"


def test_a_check_is_stopped_at_its_parts_deadline(tmp_path, monkeypatch):
    monkeypatch.setattr(gpu_check, "LEAST_SECONDS", 0)
    endless = Check("endless", "tests", ["-c", "import time; time.sleep(60)"], "float16", False)
    assert gpu_check.attempt(endless, "cpu", tmp_path, time.time() + 0.5)["outcome"] == "unfinished"


@pytest.mark.corpus
def test_the_base_preset_goes_on_from_where_its_time_ran_out(tmp_path):
    assert gpu_runs.base(gpu_runs.Sitting("cpu", tmp_path, deadline=0))["outcome"] == "unfinished"
    assert (tmp_path / "checkpoints" / "step-000000011.safetensors").exists()
    assert gpu_runs.base(gpu_runs.Sitting("cpu", tmp_path, time.time() + 600))["steps"] == 12
