"""What the trainer asks of its data."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from attnbook.data.batches import Batch, Indices
from attnbook.storage import Tokeniser


class Dataset(Protocol):
    """Numbered examples. A model with no source gets batches whose `source` has no columns."""

    def plan(
        self, max_tokens: int | None, max_sentences: int | None = None, seed: Sequence[int] = (0,)
    ) -> list[Indices]:
        """The rows of each batch of one epoch. The same arguments must give the same plan."""

    def batch(self, rows: Indices) -> Batch:
        """These rows, padded."""


class TrainingData(NamedTuple):
    train: Dataset
    valid: Dataset | None
    tokeniser: Tokeniser
    # The rest are JSON values.
    identity: dict[str, Any]  # a run resumes only on data with the same
    origin: dict[str, Any] = {}  # where it is from; never compared, since files may move
    info: dict[str, Any] = {}  # to save with the model
