"""How the chapters read the experiments' results, and lay them out."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from IPython.display import Markdown
from myst_nb import glue
from torch import Tensor

RESULTS = Path(__file__).parents[1] / "experiments" / "results"
SEEDS = (0, 1, 2)
SCHEMES = {
    "none": "None",
    "sinusoidal": "Sinusoidal",
    "learned": "Learned",
    "shaw": "Shaw",
    "t5": "T5",
    "alibi": "ALiBi",
    "rope": "RoPE",
}


def results(experiment: str) -> dict[str, Any]:
    return json.loads((RESULTS / f"{experiment}.json").read_text(encoding="utf-8"))


def by_seed(experiment: str, run: str, field: str) -> Tensor:
    """One figure of a run, with the seeds on the first axis."""
    runs = results(experiment)
    return torch.tensor([runs[f"{run}, seed {seed}"][field] for seed in SEEDS], dtype=torch.float64)


def timings(run: str) -> Tensor:
    """The milliseconds of a run of the `costs` experiment, as [repeat, length]."""
    return torch.tensor(results("costs")[run]["times"]).T


def above(first: Tensor, second: Tensor) -> bool:
    """Whether every seed of the first lies above every seed of the second."""
    return bool((first.amin(0) > second.amax(0)).all())


def overlap(first: Tensor, second: Tensor) -> bool:
    return not above(first, second) and not above(second, first)


def spread(seeds: Tensor, digits: int = 1) -> str:
    return f"{seeds.mean():.{digits}f} ({seeds.min():.{digits}f} to {seeds.max():.{digits}f})"


def quote(**numbers: Any) -> None:
    """Make each number available to the text, as {glue:text}`name`."""
    for name, number in numbers.items():
        glue(name, number.item() if isinstance(number, Tensor) else number, display=False)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Markdown:
    rule = [":--", *["--:"] * (len(header) - 1)]
    text = "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, rule, *rows])
    return Markdown(re.sub(r"(?<=\d) to (?=\d)", "&nbsp;to&nbsp;", text))  # a range stays whole
