"""What a run reports as it goes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Report:
    """Where a run stands. There is one every ten steps, and one at the end."""

    step: int  # updates so far
    progress: float  # from 0 to 1
    seconds: float  # of training and validation, over all sittings
    tokens: int  # real target tokens so far
    loss: float  # nats per token since the last report, without label smoothing
    valid_loss: float | None = None  # measured at each tenth of the run


class Losses(list[float]):
    """A list that remembers the step of each loss, so that a plot can put it there."""

    def __init__(self, losses: Iterable[float] = (), steps: Iterable[int] = ()) -> None:
        super().__init__(losses)
        self._steps = list(steps)

    @property
    def steps(self) -> list[int]:
        if len(self._steps) != len(self):
            raise AttributeError("this list was changed, so its steps are no longer known")
        return self._steps

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Losses(found, self._steps[index]) if isinstance(index, slice) else found


@dataclass(repr=False)
class History:
    """What `train` returns: all the reports of a run."""

    reports: list[Report] = field(default_factory=list)  # oldest first

    @property
    def losses(self) -> list[float]:
        """The training loss of each report. `plot_losses` draws each at its report's step."""
        return Losses((r.loss for r in self.reports), (r.step for r in self.reports))

    @property
    def last(self) -> Report:
        """The latest report."""
        return self.reports[-1]

    def __repr__(self) -> str:
        return f"<History of {self.last.step if self.reports else 0:,} steps>"
