"""Turn whatever a caller holds into the plain table of numbers that a figure draws."""

import numpy as np
import torch
from jaxtyping import Float
from numpy.typing import ArrayLike

from attnbook.errors import require

Numbers = torch.Tensor | ArrayLike


def as_array(numbers: Numbers) -> Float[np.ndarray, "..."]:
    if isinstance(numbers, torch.Tensor):
        numbers = numbers.detach().cpu().double().numpy()
    return np.asarray(numbers, dtype=np.float64)


def mean_over_heads(weights: Numbers) -> Float[np.ndarray, "..."]:
    """The mean over any axes before the last two."""
    array = as_array(weights)
    return array.mean(axis=tuple(range(array.ndim - 2)))


def as_table(
    name: str, numbers: Numbers, axes: str, rows: int, columns: int | None = None
) -> Float[np.ndarray, "rows columns"]:
    """Check that `numbers` is a finite table of the given size; `axes` words the error."""
    table = as_array(numbers)
    require(
        table.ndim == 2 and len(table) == rows and columns in (None, table.shape[1]),
        f"{name} must have shape [{axes}] = [{rows}, {'any' if columns is None else columns}]; "
        f"got {list(table.shape)}",
    )
    require(table.size > 0, f"{name} must not be empty")
    require(np.isfinite(table).all(), f"{name} must be finite; got NaN or infinity")
    return table
