"""Create .venv from the pinned requirements, or bring it up to date in place.

This runs before anything is installed, perhaps on a Python too old for the book. So it uses
only the standard library, and syntax that lets Python 3.7 reach the version check.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import platform
import subprocess
import sys
from pathlib import Path

SUPPORTED = ("3.11", "3.12", "3.13")
OLDEST_MACOS = 14  # that the pinned PyTorch has a wheel for
ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
VENV_PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "complete"
THIS_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


def fingerprint() -> str:
    # The folder counts too: an editable install holds its absolute path.
    digest = hashlib.sha256(os.fsencode(ROOT))
    for name in ("requirements.txt", "requirements-no-deps.txt", "pyproject.toml"):
        digest.update((ROOT / name).read_bytes())
    return digest.hexdigest()


def venv_version() -> str | None:
    """The version of .venv's Python, or None if that Python is missing, broken or has no pip."""
    probe = "import pip, sys; print(*sys.version_info[:2], sep='.')"
    try:
        result = subprocess.run(
            [str(VENV_PYTHON), "-I", "-c", probe], capture_output=True, encoding="utf-8"
        )
    except OSError:
        return None
    return result.stdout.strip() if result.returncode == 0 else None


def check_interpreter() -> None:
    if THIS_VERSION not in SUPPORTED:
        sys.exit(
            f"The book needs Python {SUPPORTED[0]} to {SUPPORTED[-1]}, but {sys.executable} is "
            f"{THIS_VERSION}. Name another, as in: make setup PYTHON=python{SUPPORTED[-1]}"
        )


def check_mac() -> None:
    """pip would say only that it found no such version of torch."""
    if platform.system() != "Darwin":
        return
    release, processor = platform.mac_ver()[0], platform.machine()
    if processor != "arm64":
        problem = "this Python is for Intel (on Apple silicon, name an arm64 one with PYTHON=)"
    elif release and int(release.partition(".")[0]) < OLDEST_MACOS:
        problem = f"this is macOS {release}"
    else:
        return
    sys.exit(
        f"On a Mac, the book's PyTorch needs Apple silicon and macOS {OLDEST_MACOS} or later, but "
        f'{problem}. The labs need only a browser on Google Colab: see "On Colab" in docs/labs.md.'
    )


def create() -> None:
    print(f"Creating .venv with Python {THIS_VERSION}", flush=True)
    # venv keeps a link that it finds, even one to a Python that has since been removed.
    for link in VENV_PYTHON.parent.glob("python*"):
        if link.is_symlink():
            link.unlink()
    if subprocess.run([sys.executable, "-m", "venv", str(VENV)]).returncode:
        sys.exit("Could not create .venv. On Debian and Ubuntu, install python3-venv first.")


def install() -> None:
    print("Installing the pinned packages into .venv", flush=True)
    pip = [str(VENV_PYTHON), "-m", "pip", "install", "--no-warn-conflicts"]
    # pip gives up on a silent server after 15 seconds unless the user has set another limit.
    for arguments in (
        ["-r", "requirements.txt"],
        ["--no-deps", "-r", "requirements-no-deps.txt"],
        ["--no-deps", "--no-build-isolation", "--editable", "."],
    ):
        if subprocess.run(pip + arguments, cwd=ROOT).returncode:
            sys.exit("pip failed, as shown above. Run the same command again to carry on.")


def main() -> None:
    parser = argparse.ArgumentParser(description="Create .venv, or bring it up to date.")
    parser.add_argument(
        "--this-python", action="store_true", help="refuse a .venv made with another version"
    )
    insist = parser.parse_args().this_python

    version = venv_version()
    if insist or version is None:
        check_interpreter()
    if version is not None and version not in ([THIS_VERSION] if insist else SUPPORTED):
        sys.exit(f".venv was made with Python {version}. Delete it to start again with another.")

    wanted = fingerprint()
    if STAMP.exists():
        if version is not None and STAMP.read_text(encoding="utf-8") == wanted:
            return
        STAMP.unlink()
    check_mac()
    if version is None:
        create()
    install()
    STAMP.write_text(wanted, encoding="utf-8")


if __name__ == "__main__":
    main()
