"""A run's folder: who may write to it, and whether to start, resume or refuse."""

import dataclasses
import json
import logging
from pathlib import Path
from typing import Any

import filelock

from attnbook import storage
from attnbook.data import Vocabulary
from attnbook.disk import discard, make_folder, write_atomically
from attnbook.errors import AttnbookError, require
from attnbook.training.checkpoints import (
    Checkpoint,
    checkpoint_files,
    newest_checkpoint,
    write_checkpoint,
)
from attnbook.training.history import History, Report

logger = logging.getLogger(__name__)

Settings = dict[str, dict[str, Any]]
SECTIONS = ("model", "recipe", "data", "notes")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / "run.json"
        self.log = path / "log.jsonl"
        self.checkpoints = path / "checkpoints"
        self.lock = filelock.FileLock(path / ".lock", timeout=0)

    def read_record(self) -> dict[str, Any] | None:
        return storage.read_json(self.record, *SECTIONS) if self.record.exists() else None

    def stored_vocabulary(self) -> Vocabulary | None:
        """The vocabulary that the run began with, if a whole copy is there."""
        record = self.read_record()
        for folder in (self.checkpoints, self.path):
            file = folder / storage.VOCABULARY
            whole = record and file.is_file() and record["data"].get("vocabulary")
            if whole and storage.sha256(file.read_bytes()) == whole:
                return Vocabulary(file.read_bytes())
        return None

    def acquire(self) -> None:
        """The system frees this lock when its process dies, so `kill -9` leaves none behind."""
        make_folder(self.path)
        try:
            self.lock.acquire()
        except filelock.Timeout:
            raise AttnbookError(
                f"another run is using {self.path}; choose another folder"
            ) from None
        except OSError as error:
            raise AttnbookError(f"cannot write to {self.path}: {error.strerror}") from error

    def has_weights(self) -> bool:
        record = self.read_record()
        return bool(record and record.get("finished") or checkpoint_files(self.checkpoints))

    def check(self, resume: bool, overwrite: bool) -> None:
        """Raise now what `open` would raise about the folder, before slow preparations."""
        require(not (resume and overwrite), "give --resume or --overwrite, not both")
        self.acquire()
        try:
            if not overwrite and not (resume and self.record.exists()):
                self.refuse_if_taken()
        finally:
            self.lock.release()

    def refuse_if_taken(self) -> None:
        record = self.read_record()
        require(
            record is None or record.get("finished"),
            f"{self.path} holds an unfinished run; --resume continues it and --overwrite drops it",
        )
        own_files = (*storage.MODEL_FILES, self.log.name)
        require(
            not any((self.path / name).exists() for name in own_files),
            f"{self.path} already holds a model; choose another folder, or add --overwrite",
        )

    def open(
        self, settings: Settings, tokeniser: storage.Tokeniser, resume: bool, overwrite: bool
    ) -> Checkpoint | None:
        """Take the folder. Return the point to continue from, if there is one."""
        self.acquire()
        self.check(resume, overwrite)  # the lock is re-entrant, so this keeps it
        self.drop_partial_files()
        record = self.read_record() if resume else None
        checkpoint = None
        if record is not None:
            self.require_same(record, settings)
            if record.get("finished"):
                try:
                    return self.final_checkpoint()
                except AttnbookError as damage:
                    if not checkpoint_files(self.checkpoints):
                        raise
                    logger.warning("%s; going back to the last checkpoint", damage)
            checkpoint = newest_checkpoint(self.checkpoints)
        elif overwrite:
            # The old model stays usable until the new one is ready to replace it.
            self.drop_checkpoints()

        if resume:
            logger.info("resuming at step %d", checkpoint.history.last.step if checkpoint else 0)
        make_folder(self.checkpoints)
        write_atomically(self.checkpoints / storage.VOCABULARY, tokeniser.model)
        storage.write_json(self.record, {"finished": False, **settings})
        self.write_log(checkpoint.history if checkpoint else History())
        return checkpoint

    def require_same(self, record: dict[str, Any], settings: Settings) -> None:
        # Only what the run recorded is compared, so a later release may add settings.
        for section in ("notes", "model", "recipe", "data"):
            for name, before in record[section].items():
                now = settings[section].get(name)
                hashed = name in ("vocabulary", "sentences", "text", "starting weights")
                change = f"other {name}" if hashed else f"{name} {before}, and now it is {now}"
                if name == "vocabulary":
                    change += f", which is in {self.checkpoints / storage.VOCABULARY}"
                require(before == now, f"cannot resume {self.path}: it began with {change}")

    def final_checkpoint(self) -> Checkpoint:
        weights, _, config = storage.read_folder(self.path)
        logger.info("%s is already finished", self.path)
        try:
            lines = self.log.read_text(encoding="utf-8").splitlines()
            history = History([Report(**json.loads(line)) for line in lines])
            finished = history.last.progress >= 1
        except (OSError, ValueError, TypeError, IndexError):
            finished = False
        if not finished:  # the log was lost, which should not cost the model
            history = History([Report(**config["info"]["training"]["last_report"])])
        return Checkpoint(weights, {}, history)

    def write_log(self, history: History) -> None:
        write_atomically(self.log, "".join(map(log_line, history.reports)).encode())

    def append_to_log(self, report: Report) -> None:
        try:
            with self.log.open("a", encoding="utf-8") as log:
                log.write(log_line(report))
        except OSError as error:
            raise AttnbookError(f"cannot write {self.log}: {error.strerror}") from error

    def save(self, checkpoint: Checkpoint) -> None:
        write_checkpoint(self.checkpoints, checkpoint)

    def finish(self, saved: storage.Saved, settings: Settings) -> None:
        storage.save_model(self.path, saved)
        storage.write_json(self.record, {"finished": True, **settings})
        # The newest checkpoint stays, in case a synced drive takes the model only in part.
        for file in checkpoint_files(self.checkpoints)[1:]:
            discard(file)

    def drop_checkpoints(self) -> None:
        """Remove the files that a run puts there, and nothing else."""
        for pattern in ("step-*.safetensors", "step-*.damaged", storage.VOCABULARY):
            for file in self.checkpoints.glob(pattern):
                discard(file)

    def drop_partial_files(self) -> None:
        """A process that is killed as it writes leaves one. The lock shows that none is at work."""
        names = (*storage.MODEL_FILES, self.record.name, self.log.name, "loss.png")
        inside = (f"checkpoints/{name}" for name in ("step-", storage.VOCABULARY))
        for name in (*names, *inside):
            for file in self.path.glob(f"{name}*.partial"):
                discard(file)


def log_line(report: Report) -> str:
    return json.dumps(dataclasses.asdict(report)) + "\n"
