"""The published T5, for lab 9: its files, and the same model in `transformers`.

When a file or a package is missing, these functions print what to do and return None, so that the
rest of the lab still runs. If `ATTNBOOK_REAL_DATA` is set, they raise `AttnbookError` instead.
"""

import importlib
import json
import logging
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from attnbook.course.modes import real_data_mode
from attnbook.course.t5_names import UNUSED, Sizes, checkpoint_shapes
from attnbook.data import Vocabulary
from attnbook.data.download import TIMEOUT_SECONDS
from attnbook.errors import AttnbookError, require

__all__ = ["T5Files", "open_in_transformers", "open_t5"]

NAME = "google-t5/t5-small"
REVISION = "df1b051c49625cf57a3d0d8d3863ed4d13564fe4"  # a commit, so the files cannot change
FILES = CONFIG, VOCABULARY, WEIGHTS = "config.json", "spiece.model", "model.safetensors"
BY_HAND = (
    f"save {CONFIG}, {VOCABULARY} and {WEIGHTS} from https://huggingface.co/{NAME} in one folder, "
    "and set `own_folder` to it"
)
# Some tools save the one table of embeddings again under each of these names.
COPIES = ("encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight")
# The config's name for each field of `Sizes`, in order.
SIZE_KEYS = (
    "vocab_size",
    "d_model",
    "num_heads",
    "d_kv",
    "d_ff",
    "num_layers",
    "relative_attention_num_buckets",
    "relative_attention_max_distance",
)
# T5's table has 128 rows more than its vocabulary has pieces, and fine-tuning may add a few.
MAX_SPARE_ROWS = 1000

Content = TypeVar("Content")


@dataclass(frozen=True, repr=False)
class T5Files:
    """What a T5's three files hold. `open_t5` has checked that they belong together."""

    config: dict[str, Any]  # the settings in `config.json`
    checkpoint: dict[str, Tensor]  # the weights in `model.safetensors`, under T5's own names
    vocabulary: Vocabulary  # the pieces in `spiece.model`


def open_t5(folder: str | os.PathLike[str] | None = None) -> T5Files | None:
    """Read a T5 from `folder`, or else T5-small from Hugging Face, which is downloaded once.

    The folder must hold `config.json`, `model.safetensors` and `spiece.model`, of the original T5
    in any size. T5 1.1 and Flan-T5 are built differently, and are refused.
    """
    try:
        return read(Path(folder).expanduser().absolute() if folder else download())
    except AttnbookError as error:
        advise(error)
        return None


def open_in_transformers(files: T5Files) -> nn.Module | None:
    """The same weights in a `T5ForConditionalGeneration`, in float32 and with dropout off."""
    try:
        transformers = import_extra("transformers")
    except AttnbookError as error:
        advise(error)
        return None
    # `from_pretrained` would read the config again, and fail on a byte-order mark.
    model = transformers.T5ForConditionalGeneration(transformers.T5Config(**files.config))
    weights = files.checkpoint | dict.fromkeys(COPIES, files.checkpoint["shared.weight"])
    weights.pop(UNUSED, None)
    model.load_state_dict(weights)
    return model.eval()


def advise(error: AttnbookError) -> None:
    if real_data_mode():
        raise error
    print(f"○ Skipped: {error}. Then run this cell again.")


def import_extra(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise AttnbookError(
            f'this needs {name}. Run `pip install ".[t5]"` in the folder of the course, or '
            "`pip install huggingface_hub transformers` anywhere"
        ) from error


@contextmanager
def quiet(bars: ModuleType) -> Iterator[None]:
    """Keep the hub's notices and progress bars, which name local paths, out of the notebook."""
    disabled, had_bars = logging.root.manager.disable, not bars.are_progress_bars_disabled()
    with warnings.catch_warnings(action="ignore"):
        logging.disable(logging.WARNING)
        bars.disable_progress_bars()
        try:
            yield
        finally:
            logging.disable(disabled)
            if had_bars:
                bars.enable_progress_bars()


def download() -> Path:
    """The client gives up on a transfer that stalls, and falls back on its cache when offline."""
    hub = import_extra("huggingface_hub")
    try:
        with quiet(importlib.import_module("huggingface_hub.utils")):
            for file in FILES:
                path = hub.hf_hub_download(
                    NAME, file, revision=REVISION, token=False, etag_timeout=TIMEOUT_SECONDS
                )
    except Exception as error:  # their classes depend on the client's version and its transport
        raise AttnbookError(
            f"could not download {NAME} ({type(error).__name__}). Check your connection and your "
            f"disk space, or {BY_HAND}"
        ) from error
    return Path(path).parent


def read(folder: Path) -> T5Files:
    try:
        require(folder.is_dir(), f"{folder} is not a folder")
        config = parse(folder / CONFIG, read_config)
        sizes = sizes_in(config)
        vocabulary = parse(folder / VOCABULARY, lambda path: Vocabulary(path.read_bytes()))
        saved = parse(folder / WEIGHTS, load_file)
        checkpoint = {name: weight for name, weight in saved.items() if name not in COPIES}
        check_shapes(checkpoint, sizes)
        check_vocabulary(vocabulary, sizes.vocab, config.get("eos_token_id", 1))
    except (AttnbookError, OSError) as error:
        raise AttnbookError(f"{error}; {BY_HAND}") from error
    return T5Files(config, checkpoint, vocabulary)


def parse(path: Path, reader: Callable[[Path], Content]) -> Content:
    require(path.is_file(), f"there is no {path}")
    try:
        return reader(path)
    except (SafetensorError, ValueError) as error:
        raise AttnbookError(f"{path} is damaged ({error})") from error


def read_config(path: Path) -> dict[str, Any]:
    config = json.loads(path.read_bytes())
    require(isinstance(config, dict), "it holds no settings")
    return config


def sizes_in(config: dict[str, Any]) -> Sizes:
    require(
        config.get("model_type") == "t5"
        and config.get("feed_forward_proj", "relu") == "relu"
        and config.get("tie_word_embeddings", True)
        and config.get("scale_decoder_outputs", True)
        and config.get("layer_norm_epsilon", 1e-6) == 1e-6
        and config.get("num_decoder_layers") in (None, config.get("num_layers")),
        f"{CONFIG} does not describe the original T5, which this lab builds, and from which "
        "T5 1.1 and Flan-T5 differ",
    )
    settings = {"relative_attention_max_distance": 128} | config  # T5-small's file omits it
    for key in SIZE_KEYS:
        size = settings.get(key)
        require(type(size) is int and size > 0, f"{CONFIG} needs a positive whole number for {key}")
    return Sizes(*(settings[key] for key in SIZE_KEYS))


def check_shapes(checkpoint: dict[str, Tensor], sizes: Sizes) -> None:
    """Otherwise the learner's `convert` would get the blame."""
    expected = {name: list(shape) for name, shape in checkpoint_shapes(sizes).items()}
    actual = {name: list(weight.shape) for name, weight in checkpoint.items()}
    for name in sorted((expected.keys() | actual.keys()) - {UNUSED}):
        wanted, found = expected.get(name, "absent"), actual.get(name, "absent")
        require(
            wanted == found,
            f"{WEIGHTS} does not fit {CONFIG}: {name} should be {wanted}, and is {found}",
        )


def check_vocabulary(vocabulary: Vocabulary, rows: int, eos_id: int) -> None:
    require(
        0 <= rows - len(vocabulary) <= MAX_SPARE_ROWS and vocabulary.eos_id == eos_id,
        f"{VOCABULARY} is another model's: it has {len(vocabulary):,} pieces and end token "
        f"{vocabulary.eos_id}, where {CONFIG} has {rows:,} rows and end token {eos_id}",
    )
