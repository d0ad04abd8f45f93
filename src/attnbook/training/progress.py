"""The progress bar of a run."""

import os
from collections.abc import Callable

from tqdm.auto import tqdm

from attnbook.training.history import Report

Callback = Callable[[Report], object]


class ProgressBar:
    def __enter__(self) -> Callback:
        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining} {desc}"
        # tqdm reads this variable only as it is imported, which is too early for a notebook.
        hidden = bool(os.environ.get("TQDM_DISABLE"))
        self.bar = tqdm(total=1.0, bar_format=layout, disable=hidden)
        self.validation = ""
        return self.show

    def show(self, report: Report) -> None:
        if report.valid_loss is not None:
            self.validation = f", validation {report.valid_loss:.3f}"
        status = f"step {report.step}, loss {report.loss:.3f}{self.validation}"
        self.bar.set_description_str(status, refresh=False)
        self.bar.update(min(report.progress, 1.0) - self.bar.n)

    def __exit__(self, *_: object) -> None:
        self.bar.close()
