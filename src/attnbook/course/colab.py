"""What a lab does on Colab once the package is installed: report the device, and offer Drive."""

import os
from pathlib import Path
from typing import Any

import torch

from attnbook.course.modes import lab_setting

__all__ = ["checkpoints", "runs_folder", "start"]

DRIVE = Path("/content/drive")
FOLDER = "ATTNBOOK_CHECKPOINTS"  # the variable that names where the labs keep their runs


def start(keep_checkpoints_on_drive: bool) -> None:
    """Called by each lab's first cell, on Colab only."""
    if torch.cuda.is_available():
        print(f"Device: GPU ({torch.cuda.get_device_name()}).")
    else:
        print("Device: CPU, which is enough. For a GPU, choose Runtime > Change runtime type >")
        print("T4 GPU, and then run the cells again from the top.")
    os.environ.pop(FOLDER, None)
    if keep_checkpoints_on_drive:
        use_drive()
    else:
        print("To keep checkpoints of the real-corpus run on Google Drive, so that it survives a")
        print("disconnection, tick KEEP_CHECKPOINTS_ON_DRIVE above and run this cell again.")


def use_drive() -> None:
    from google.colab import drive

    try:
        drive.mount(str(DRIVE))
    except Exception as error:  # a refusal arrives as one of Colab's private classes
        print(f"Drive was not mounted ({error}), so no checkpoints will be kept.")
        return
    os.environ[FOLDER] = str(DRIVE / "MyDrive" / "attnbook")
    print(f"Checkpoints will be kept in {os.environ[FOLDER]}.")


def checkpoints(name: str) -> dict[str, Any]:
    """Arguments with which `train` keeps, and resumes, the run `name`. Empty without Drive."""
    if not os.environ.get(FOLDER):
        return {}
    # A lab has one recipe for the CPU and one for a GPU, and neither can resume the other's run.
    folder = Path(os.environ[FOLDER], f"{name}-{lab_setting()}")
    if folder.exists():
        print(f"Resuming {folder}. If you have changed the model or the recipe, delete it first.")
    return {"out": folder, "resume": True}


def runs_folder(name: str) -> Path:
    """Where `compare` is to keep a lab's runs: on Drive if that was asked for, or else in runs/."""
    return Path(os.environ.get(FOLDER) or "runs", name)
