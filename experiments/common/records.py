"""Result files: each run's figures beside the command, commit and hardware that gave them."""

import json
import os
import platform
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock
import torch

from attnbook.commands.allocator import keep_freed_memory
from attnbook.devices import allow_onednn
from attnbook.disk import write_atomically

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "experiments" / "results"
RUNS = ROOT / "runs"

Result = dict[str, Any]


def hardware() -> Result:
    cpuinfo = Path("/proc/cpuinfo")
    named = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text("utf-8"))
    return {
        "cpu": named[1] if named else platform.processor(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "torch": torch.__version__,
    }


def commit() -> str | None:
    try:
        command = ["git", "rev-parse", "--short", "HEAD"]
        return subprocess.check_output(
            command, cwd=ROOT, text=True, stderr=subprocess.DEVNULL
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def command_line() -> str:
    script = Path(sys.argv[0])
    module = f"experiments.{script.parent.name}.{script.stem}"
    return shlex.join(["python", "-m", module, *sys.argv[1:]])


class ResultFile:
    def __init__(self, name: str, folder: Path = RESULTS) -> None:
        self.path = folder / f"{name}.json"

    def read(self) -> dict[str, Result]:
        return json.loads(self.path.read_text("utf-8")) if self.path.exists() else {}

    def run(self, key: str, measure: Callable[[], Result], again: bool = False) -> Result:
        """The result under `key`, measured now unless the file already has it."""
        if again or key not in self.read():
            print(f"{self.path.stem}: {key}", file=sys.stderr, flush=True)
            keep_freed_memory()  # as the commands do
            allow_onednn()
            origin = {"command": command_line(), "commit": commit(), "hardware": hardware()}
            result = {**measure(), **origin}
            for folder in (self.path.parent, RUNS):
                folder.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(RUNS / "results.lock"):  # two processes may share a file
                results = {**self.read(), key: result}
                text = json.dumps(results, indent=1, ensure_ascii=False) + "\n"
                write_atomically(self.path, text.encode())
        return self.read()[key]
