"""Model folders: `model.safetensors`, `vocabulary.model` and `config.json`. Nothing is pickled."""

import hashlib
import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

import safetensors.torch
import torch
from torch import Tensor, nn

from attnbook.data import Vocabulary
from attnbook.disk import discard, make_folder, write_atomically
from attnbook.errors import AttnbookError, require
from attnbook.models import MODELS, TranslationModel, sizes, stock

FORMAT_VERSION = 1
CONFIG, WEIGHTS, VOCABULARY = "config.json", "model.safetensors", "vocabulary.model"
MODEL_FILES = (CONFIG, WEIGHTS, VOCABULARY)

logger = logging.getLogger(__name__)


class Tokeniser(Protocol):
    """All that storing one takes: `type(tokeniser)(tokeniser.model)` makes it again."""

    model: bytes

    def __len__(self) -> int: ...


class Saved(NamedTuple):
    model: TranslationModel
    vocabulary: Any  # a `Tokeniser`
    info: dict[str, Any]


def write_json(path: Path, content: dict[str, Any]) -> None:
    versioned = {"format_version": FORMAT_VERSION, **content}
    write_atomically(path, (json.dumps(versioned, indent=2, ensure_ascii=False) + "\n").encode())


def read_json(path: Path, *required: str) -> dict[str, Any]:
    """Read a file that `write_json` wrote, which must have the `required` fields."""
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise AttnbookError(f"cannot read {path}: {error.strerror or error}") from error
    except ValueError as error:
        raise AttnbookError(f"{path} is damaged: it is not valid JSON") from error
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise AttnbookError(f"{path} is damaged or not attnbook's: it has no format_version")
    require(
        version <= FORMAT_VERSION,
        f"{path} has format version {version}, and this attnbook reads up to {FORMAT_VERSION}; "
        "install a newer attnbook",
    )
    for name in required:
        require(isinstance(content.get(name), dict), f"{path} is damaged: it lacks {name!r}")
    return content


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def distinct_weights(model: nn.Module) -> dict[str, Tensor]:
    """The model's state, with a tied tensor under its first name only."""
    first_names: dict[int, tuple[str, Tensor]] = {}
    for name, tensor in model.state_dict(keep_vars=True).items():
        first_names.setdefault(id(tensor), (name, tensor))
    return {name: tensor.detach() for name, tensor in first_names.values()}


def load_weights(model: nn.Module, weights: dict[str, Tensor], origin: Path) -> None:
    """Copy `weights` into `model`, or leave it untouched if any does not fit."""
    own = distinct_weights(model)
    for name in sorted(own.keys() | weights.keys()):
        expected, found = (list(d[name].shape) if name in d else "absent" for d in (own, weights))
        require(
            expected == found,
            f"{origin} does not fit this model: {name} is {found} there and {expected} here",
        )
    for name, tensor in own.items():
        tensor.copy_(weights[name])


def save_model(folder: Path, saved: Saved, half_precision: bool = False) -> None:
    weights = {
        name: (tensor.half() if half_precision and tensor.is_floating_point() else tensor)
        .cpu()
        .clone(memory_format=torch.contiguous_format)
        for name, tensor in distinct_weights(saved.model).items()
    }
    files = {WEIGHTS: safetensors.torch.save(weights), VOCABULARY: saved.vocabulary.model}
    hashes = {name: sha256(content) for name, content in files.items()}
    config: dict[str, Any] = {
        "model": description_of(saved.model),
        "info": saved.info,
        "sha256": hashes,
    }
    if kind := tokeniser_name(type(saved.vocabulary)):
        config["tokeniser"] = kind
    make_folder(folder)
    # The new files wait beside the old, so that writing the config changes models in one step.
    for name, content in files.items():
        write_atomically(waiting(folder, name, hashes[name]), content)
    write_json(folder / CONFIG, config)
    for name in files:
        waiting(folder, name, hashes[name]).replace(folder / name)
        for abandoned in folder.glob(f"{name}.{'[0-9a-f]' * 12}.new*"):
            discard(abandoned)


def waiting(folder: Path, name: str, digest: object) -> Path:
    return folder / f"{name}.{str(digest)[:12]}.new"


def tokeniser_name(kind: type) -> str | None:
    """None for the usual one, which a config does not name."""
    return None if issubclass(kind, Vocabulary) else kind.__name__


def description_of(model: TranslationModel) -> dict[str, Any]:
    """With "changed" among its keys, the rest of it is not enough to build the model again."""
    description, changed = stock.describe(model), stock.changed_parts(model)
    is_stock = description["architecture"] != "custom" and not changed
    if is_stock and stock.hooks_change_the_output(model):
        changed = ["a hook"]
    return {**description, "changed": changed} if changed else description


def build_model(
    description: dict[str, Any], num_weights: int, folder: Path, opener: str
) -> TranslationModel:
    settings = dict(description)
    architecture = settings.pop("architecture", None)
    advice = f"build one in Python and call attnbook.{opener}(folder, model=instance)"
    require(
        architecture != "custom",
        f"{folder} holds a model of your own class {settings.get('class')}; {advice}",
    )
    if changed := settings.get("changed"):
        raise AttnbookError(
            f"{folder} holds a {architecture} that was changed ({in_short(changed)}); {advice}"
        )
    try:
        config = MODELS[architecture][1](**settings)
        require(
            sizes.estimate(config) < 10 * num_weights,
            f"{sizes.largest_size(config)} does not fit the {num_weights:,} weights of {WEIGHTS}",
        )
        return stock.build(architecture, **settings)
    except (KeyError, TypeError, ValueError) as error:
        raise AttnbookError(
            f"{folder / CONFIG} is damaged or from a newer attnbook: {error}"
        ) from error


def in_short(changes: object) -> str:
    first, *others = changes if isinstance(changes, list) and changes else [changes]
    return f"{first}, and {len(others)} more" if others else str(first)


def require_finished(folder: Path) -> None:
    require(
        (folder / CONFIG).exists() or not (folder / "checkpoints").exists(),
        f"{folder} holds an unfinished run; train with --resume to finish it",
    )


def read_folder(folder: Path) -> tuple[dict[str, Tensor], bytes, dict[str, Any]]:
    """The weights, the tokeniser's bytes and the config, each checked."""
    config = read_json(folder / CONFIG, "model", "info", "sha256")

    def checked(name: str) -> bytes:
        digest = config["sha256"].get(name)
        unmoved = waiting(folder, name, digest)  # by a save that was killed
        try:
            content = (unmoved if unmoved.exists() else folder / name).read_bytes()
        except OSError as error:
            raise AttnbookError(f"cannot read {folder / name}: {error.strerror}") from error
        require(
            sha256(content) == digest,
            f"{folder / name} is damaged or only partly copied: its hash differs from {CONFIG}'s",
        )
        return content

    return safetensors.torch.load(checked(WEIGHTS)), checked(VOCABULARY), config


def load_model(
    folder: Path,
    model: TranslationModel | Callable[[int], TranslationModel] | None = None,
    tokeniser: type = Vocabulary,
) -> Saved:
    weights, vocabulary, config = read_folder(folder)
    require(
        tokeniser is not Vocabulary or config["model"].get("architecture") != "lm",
        f"{folder} holds a language model; use `attnbook generate` or attnbook.load_generator",
    )
    require(
        config.get("tokeniser") == tokeniser_name(tokeniser),
        f"{folder} was saved with a {config.get('tokeniser', 'Vocabulary')} as its tokeniser, "
        f"and not a {tokeniser.__name__}",
    )
    if model is None:
        opener = "load" if tokeniser is Vocabulary else "load_generator"
        num_weights = sum(weight.numel() for weight in weights.values())
        model = build_model(config["model"], num_weights, folder, opener)
        load_weights(model, weights, folder / WEIGHTS)
    else:
        if not isinstance(model, nn.Module):
            model = model(len(tokeniser(vocabulary)))
        model = cast(TranslationModel, model)
        load_weights(model, weights, folder / WEIGHTS)
        warn_of_differences(config["model"], description_of(model), folder)
    return Saved(model.eval(), tokeniser(vocabulary), config["info"])


def warn_of_differences(saved: dict[str, Any], given: dict[str, Any], folder: Path) -> None:
    """The weights fit. Lending a stock model's weights to an altered one is an experiment."""
    harmless = ("dropout", "max_seq_length")
    names = [name for name in saved if name not in harmless and saved[name] != given.get(name)]
    if names and ("changed" in saved or "class" in saved or "class" not in given):
        logger.warning(
            "the model given is not the one saved in %s, which has %s: %s",
            folder,
            names[0],
            in_short(saved[names[0]]),
        )
