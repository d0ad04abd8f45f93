"""A Llama's files, from a folder or from Hugging Face's hub."""

import importlib
import json
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import safetensors.torch
from torch import Tensor

from attnbook.data.download import TIMEOUT_SECONDS
from attnbook.errors import AttnbookError, require
from attnbook.llama.config import end_ids, our_config
from attnbook.llama.weights import model_with
from attnbook.models import LanguageModel

CONFIG, TOKENISER = "config.json", "tokenizer.json"
WEIGHTS, INDEX = "model.safetensors", "model.safetensors.index.json"
# Commits, so that the files of the book's own model cannot change.
REVISIONS = {"HuggingFaceTB/SmolLM2-135M": "93efa2f097d58c2a74874c7e644dbc9b0cee75a2"}


def import_extra(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise AttnbookError(f"this needs {name}; run `pip install {name}`") from error


class Subwords:
    """A tokeniser of the `tokenizers` library."""

    def __init__(self, model: bytes) -> None:
        self.model = model
        self.inner = import_extra("tokenizers").Tokenizer.from_buffer(model)
        self.inner.no_truncation()
        self.inner.no_padding()

    def __len__(self) -> int:
        return self.inner.get_vocab_size()

    def encode(self, text: str) -> list[int]:
        return self.inner.encode(text).ids

    def decode(self, ids: Sequence[int]) -> str:
        return self.inner.decode(list(ids), skip_special_tokens=False)


def download(address: str, file: str) -> Path | None:
    """None if the model has no such file. When offline, the client falls back on its cache."""
    hub, errors = import_extra("huggingface_hub"), import_extra("huggingface_hub.errors")
    name, _, revision = address.partition("@")
    pinned = revision or REVISIONS.get(name)
    try:
        return Path(hub.hf_hub_download(name, file, revision=pinned, etag_timeout=TIMEOUT_SECONDS))
    except errors.LocalEntryNotFoundError as error:
        reason = "the hub cannot be reached, or refuses it, and no copy is cached"
        raise AttnbookError(f"{reason}; check the name and your connection") from error
    except errors.EntryNotFoundError:
        return None
    except Exception as error:  # their classes depend on the client's version and its transport
        raise AttnbookError(
            f"could not download {file} ({type(error).__name__}); check the name, your access to "
            "it, your connection and your disk space"
        ) from error


class Files:
    """Each is fetched when it is needed, so a model is refused before its weights are."""

    def __init__(self, where: str | Path) -> None:
        self.where = where  # a name on the hub, or a folder

    def find(self, file: str) -> Path | None:
        if isinstance(self.where, str):
            return download(self.where, file)
        return self.where / file if (self.where / file).is_file() else None

    def path(self, file: str) -> Path:
        if (found := self.find(file)) is None:
            raise AttnbookError(f"it has no {file}")
        return found

    def json(self, file: str) -> dict[str, Any]:
        raw = self.path(file).read_bytes()
        try:
            content = json.loads(raw)
        except ValueError as error:
            raise AttnbookError(f"{file} is not valid JSON") from error
        require(isinstance(content, dict), f"{file} is not a JSON object")
        return content

    def tokeniser(self) -> Subwords:
        raw = self.path(TOKENISER).read_bytes()
        import_extra("tokenizers")
        try:
            return Subwords(raw)
        except ValueError as error:
            raise AttnbookError(f"{TOKENISER} is damaged: {error}") from error

    def shards(self) -> list[str]:
        if self.find(WEIGHTS) or not self.find(INDEX):
            return [WEIGHTS]
        places = self.json(INDEX).get("weight_map")
        names = sorted(set(map(str, places.values()))) if isinstance(places, dict) else []
        require(names and all(Path(name).name == name for name in names), f"{INDEX} is damaged")
        return names

    def weights(self) -> dict[str, Tensor]:
        found = {}
        for shard in self.shards():
            try:
                found.update(safetensors.torch.load_file(self.path(shard)))
            except safetensors.SafetensorError as error:
                raise AttnbookError(f"{shard} is damaged or only partly copied") from error
        return found


def open_llama(where: str | Path) -> tuple[LanguageModel, Subwords, list[int]]:
    """The model, its tokeniser, and the tokens that end a text. A string is a name on the hub."""
    files = Files(where)
    try:
        published = files.json(CONFIG)
        config, tokeniser = our_config(published), files.tokeniser()
        require(
            len(tokeniser) <= config.vocab_size,
            f"its tokeniser has {len(tokeniser):,} tokens, and its model {config.vocab_size:,}",
        )
        return model_with(config, files.weights()), tokeniser, end_ids(published)
    except AttnbookError as error:
        raise AttnbookError(f"cannot open {where}: {error}") from error
