"""Grades one notebook in a process of its own, and stops that process at a limit."""

import json
import multiprocessing
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import psutil

from attnbook.course.exercises import LABS
from attnbook.errors import AttnbookError
from attnbook.grading.submissions import Submission
from attnbook.grading.worker import Mark, serve

# Forking imports PyTorch only once. It is unsafe on macOS, and Windows does not have it.
START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"
START_SECONDS = 300
POLL_SECONDS = 0.02
WAITING_FACTOR = 6  # the limit is on processor time; code that only waits gets this much longer
PROCESS_LOCK = threading.Lock()  # starting one process reaps others, which is not thread-safe


class Limits(NamedTuple):
    """For each exercise."""

    seconds: float
    megabytes: float


class Stopped(Exception):
    """The process will give no answer. The message says why."""


class Worker:
    def __init__(self, submission: Submission, folder: str, cancelled: threading.Event) -> None:
        context: Any = multiprocessing.get_context(START_METHOD)
        if START_METHOD == "forkserver":
            context.set_forkserver_preload(["attnbook.grading.warm", "attnbook.grading.worker"])
        self.cancelled = cancelled
        self.connection, theirs = context.Pipe()
        arguments = (theirs, submission.lab, submission.cells, folder)
        self.process = context.Process(target=serve, args=arguments, daemon=True)
        self.watched: Any = None
        try:
            with PROCESS_LOCK, theirs:
                self.process.start()
            self.watched = psutil.Process(self.process.pid)
            self.reply(Limits(START_SECONDS, float("inf")))
        except (Stopped, psutil.Error, EOFError, OSError) as error:
            # No student's code has run yet, so this must not become a student's zero.
            self.close()
            raise AttnbookError(f"cannot start a process to grade in: {error}") from error

    def mark(self, exercise_id: str, stand_ins: Sequence[str], limits: Limits) -> Mark:
        try:
            self.connection.send((exercise_id, stand_ins))
            return Mark(*self.reply(limits))
        except Stopped as stopped:
            return Mark("stopped", str(stopped))
        except (psutil.Error, EOFError, OSError, ValueError, TypeError):
            return Mark("stopped", "the code ended or crashed its process")

    def reply(self, limits: Limits) -> Any:
        started, used_before = time.monotonic(), sum(self.watched.cpu_times()[:2])
        memory_before = self.watched.memory_info().rss
        while not self.connection.poll(POLL_SECONDS):
            used = sum(self.watched.cpu_times()[:2]) - used_before
            if max(used, (time.monotonic() - started) / WAITING_FACTOR) > limits.seconds:
                raise Stopped(f"it ran past the time limit of {limits.seconds:g} s")
            if self.watched.memory_info().rss - memory_before > limits.megabytes * 2**20:
                raise Stopped(f"it went over the memory limit of {limits.megabytes:g} MB")
            if self.cancelled.is_set():
                raise KeyboardInterrupt
        return json.loads(self.connection.recv_bytes(maxlength=2**16))

    def close(self) -> None:
        if self.watched:
            doomed = [self.watched]
            with suppress(psutil.Error):
                doomed += self.watched.children(recursive=True)
            for process in doomed:
                with suppress(psutil.Error):
                    process.kill()
            with PROCESS_LOCK:
                self.process.join()
        self.connection.close()


def grade(submission: Submission, limits: Limits, cancelled: threading.Event) -> dict[str, Mark]:
    """An answer that earns nothing gives way to the reference, so that it costs no later one."""
    marks: dict[str, Mark] = {}
    with tempfile.TemporaryDirectory(prefix="attnbook-", ignore_cleanup_errors=True) as folder:
        worker: Worker | None = None

        def attempt(exercise_id: str, stand_ins: Sequence[str]) -> Mark:
            nonlocal worker
            worker = worker or Worker(submission, folder, cancelled)
            mark = worker.mark(exercise_id, stand_ins, limits)
            if mark.status == "stopped":
                worker.close()
                worker = None
            return mark

        try:
            for exercise in LABS[submission.lab]:
                failed = [id for id, mark in marks.items() if mark.status != "passed"]
                mark = attempt(exercise.id, failed)
                # It may rest on something extra in an earlier answer, which the reference lacks.
                wrong = [id for id in exercise.needs if marks[id].status == "wrong"]
                if mark.status == "wrong" and wrong:
                    again = attempt(exercise.id, [id for id in failed if id not in wrong])
                    mark = again if again.status == "passed" else mark
                marks[exercise.id] = mark
        finally:
            if worker:
                worker.close()
    return marks
