"""Train and score through the `attnbook` command, as a user would."""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from experiments.common.records import Result

ATTNBOOK = [sys.executable, "-m", "attnbook"]


def peak_memory_mb(command: list[str]) -> float | None:
    """Run `command`, and return its peak resident memory where the system reports it."""
    if sys.platform != "linux":
        subprocess.run(command, check=True)
        return None
    process = subprocess.Popen(command)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return round(usage.ru_maxrss * 1024 / 1e6)


def train(flags: str, folder: Path, resume: bool = False) -> Result:
    """A timed run starts again each time, since its clock should not span two sittings."""
    mode = "--resume" if resume else "--overwrite"
    started = time.perf_counter()
    memory = peak_memory_mb([*ATTNBOOK, "train", *shlex.split(flags), mode, "--out", str(folder)])
    wall_seconds = time.perf_counter() - started
    last = json.loads((folder / "log.jsonl").read_text("utf-8").splitlines()[-1])
    return {
        "flags": flags,
        "steps": last["step"],
        "training_seconds": round(last["seconds"], 1),
        "command_seconds": round(wall_seconds, 1),
        "tokens_per_second": round(last["tokens"] / last["seconds"]),
        "valid_loss": round(last["valid_loss"], 4),
        "peak_memory_mb": memory,
    }


def evaluate(folder: Path, data: str, split: str, beam_size: int = 5) -> Result:
    flags = ["--data", data, "--split", split, "--beam-size", str(beam_size), "--json"]
    command = [*ATTNBOOK, "evaluate", "--model", str(folder), *flags]
    scores = json.loads(subprocess.check_output(command))
    return {key: round(v, 2) if isinstance(v, float) else v for key, v in scores.items()}
