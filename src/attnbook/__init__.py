"""The library behind *Attention, Derived*.

>>> import attnbook
>>> translations = attnbook.load("transformer").translate(["I am home."], beam_size=5)
"""

import importlib.util
from typing import TYPE_CHECKING, Any

from attnbook.errors import AttnbookError

if TYPE_CHECKING:
    from attnbook.fine_tuning import fine_tune
    from attnbook.generator import TextGenerator, load_generator
    from attnbook.translator import Translator, load

__all__ = ["AttnbookError", "TextGenerator", "Translator", "fine_tune", "load", "load_generator"]

_HOMES = {"fine_tune": "fine_tuning", "TextGenerator": "generator", "load_generator": "generator"}


def __getattr__(name: str) -> Any:
    """PyTorch takes seconds to import, so it waits for the first use of a name that needs it."""
    if name in __all__:
        home = _HOMES.get(name, "translator")
        return getattr(importlib.import_module(f"attnbook.{home}"), name)
    if name.isidentifier() and name[0] != "_" and importlib.util.find_spec(f"attnbook.{name}"):
        return importlib.import_module(f"attnbook.{name}")  # as in `attnbook.metrics.score`
    raise AttributeError(f"module 'attnbook' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
