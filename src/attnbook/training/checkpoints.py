"""Checkpoint files: all that is needed to take the next step as if nothing had happened.

No random state is kept, because batches and dropout are functions of the seed and the step.
"""

import dataclasses
import hashlib
import json
import logging
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from attnbook.disk import discard, write_atomically
from attnbook.errors import require
from attnbook.training.history import History, Report

logger = logging.getLogger(__name__)


class Checkpoint(NamedTuple):
    weights: dict[str, Tensor]
    optimizer: dict[str, Tensor]
    history: History


def digest(tensors: dict[str, Tensor]) -> Tensor:
    hasher = hashlib.sha256()
    for name in sorted(tensors):
        hasher.update(name.encode())
        hasher.update(tensors[name].cpu().flatten().view(torch.uint8).numpy().data)
    return as_tensor(hasher.digest())


def as_tensor(content: bytes) -> Tensor:
    return torch.frombuffer(bytearray(content), dtype=torch.uint8)


def checkpoint_files(folder: Path) -> list[Path]:
    """Newest first."""
    return sorted(folder.glob("step-*.safetensors"), reverse=True)


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    """Add this checkpoint, and then drop all others but the one before it."""
    tensors = {
        f"{part}/{name}": tensor.cpu().clone(memory_format=torch.contiguous_format)
        for part in ("weights", "optimizer")
        for name, tensor in getattr(checkpoint, part).items()
    }
    reports = [dataclasses.asdict(report) for report in checkpoint.history.reports]
    tensors["history"] = as_tensor(json.dumps(reports).encode())
    tensors["sha256"] = digest(tensors)
    path = folder / f"step-{checkpoint.history.last.step:09d}.safetensors"
    write_atomically(path, safetensors.torch.save(tensors))
    # A synced drive may take the new file only in part, so one older file stays.
    older = [file for file in checkpoint_files(folder) if file < path]
    for file in older[1:]:
        discard(file)


def read_checkpoint(path: Path) -> Checkpoint | None:
    """None if the file is cut short or changed."""
    try:
        tensors = safetensors.torch.load(path.read_bytes())
    except (OSError, safetensors.SafetensorError):
        return None
    stored_digest = tensors.pop("sha256", None)
    if stored_digest is None or not torch.equal(stored_digest, digest(tensors)):
        return None

    def part(prefix: str) -> dict[str, Tensor]:
        return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

    reports = [Report(**fields) for fields in json.loads(tensors["history"].numpy().tobytes())]
    return Checkpoint(part("weights/"), part("optimizer/"), History(reports))


def newest_checkpoint(folder: Path) -> Checkpoint | None:
    """The newest whole checkpoint, or None if the run stopped before its first."""
    files = checkpoint_files(folder)
    for index, path in enumerate(files):
        if checkpoint := read_checkpoint(path):
            for damaged in files[:index]:
                logger.warning("%s is damaged; going back to %s", damaged, path.name)
                damaged.replace(damaged.with_suffix(".damaged"))
            return checkpoint
    require(not files, f"every checkpoint in {folder} is damaged; --overwrite starts the run again")
    return None
