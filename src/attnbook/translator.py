"""A model and its vocabulary: text in, text out."""

import logging
import math
import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from attnbook import metrics, storage
from attnbook.data import Vocabulary
from attnbook.data.batches import Sentences, within_budget
from attnbook.data.pairs import group_references
from attnbook.data.sentences import split_sentences, tidy
from attnbook.decoding import beam_search
from attnbook.devices import choose_device, device_of, evaluating, products_by_onednn
from attnbook.errors import AttnbookError, require
from attnbook.models import TranslationModel
from attnbook.models.sizes import count_weights
from attnbook.models.watching import see_attention

SHIPPED = Path(__file__).parent / "shipped"
SHIPPED_NAMES = ("transformer", "bahdanau")
MAX_SOURCE_TOKENS = 512  # a longer input is translated in parts
BATCH_TOKENS = 12_000  # source tokens times beam size
LARGE_BATCH = 2.5e8  # weights times sentences; below this, oneDNN's plans cost more than they save
MARGIN = 2.5  # nats; the tightest that changed none of 1,000 validation sentences

logger = logging.getLogger(__name__)


class AttentionMap(NamedTuple):
    """Row i holds the weights of the step that wrote target token i. End tokens are included."""

    weights: Float[Tensor, "*heads target source"]
    source_tokens: list[str]
    target_tokens: list[str]


@dataclass(frozen=True, kw_only=True, repr=False)
class Evaluation:
    scores: metrics.Scores
    sources: list[str]
    translations: list[str]
    references: list[list[str]]

    def __repr__(self) -> str:
        return f"<{len(self.sources):,} sentences: sacreBLEU {self.scores.sacrebleu:.1f}>"


def part_length(pieces: list[str], room: int) -> int:
    """How many pieces go in the next part: up to a late comma, or else whole words."""
    if len(pieces) <= room:
        return len(pieces)
    gaps = [i for i in range(1, room + 1) if pieces[i].startswith("▁")]
    pauses = [i for i in gaps if 2 * i > room and pieces[i - 1].endswith((",", ";", ":"))]
    return max(pauses or gaps, default=room)


def margin_for(beam_size: int, length_penalty: float, exact: bool) -> float:
    """A wide beam or a large penalty asks for the very prefixes that a margin would drop."""
    return math.inf if exact or beam_size > 5 or length_penalty > 1 else MARGIN


def fastest_products(model: TranslationModel, num_sentences: int) -> AbstractContextManager[None]:
    is_large = count_weights(model) * num_sentences >= LARGE_BATCH
    return products_by_onednn() if is_large and device_of(model).type == "cpu" else nullcontext()


class Translator:
    """A model and its vocabulary: text in, text out.

    `info` is any JSON to save with the model, such as how it was trained. Each argument is kept as
    an attribute of the same name.
    """

    def __init__(
        self,
        model: TranslationModel,
        vocabulary: Vocabulary,
        *,
        source_language: str = "en",
        target_language: str = "fr",
        info: dict[str, Any] | None = None,
    ) -> None:
        self.model, self.vocabulary = model, vocabulary
        self.source_language, self.target_language = source_language, target_language
        self.info = info or {}
        self._opened_as: str | None = None  # the name or folder, for a fine-tuned model to record

    def __repr__(self) -> str:
        languages = f"{self.source_language}→{self.target_language}"
        return f"<Translator {languages}: {type(self.model).__name__}>"

    def translate(
        self,
        sentences: Iterable[str],
        beam_size: int = 5,
        length_penalty: float = 1.0,
        *,
        split: bool = True,
        exact: bool = False,
    ) -> list[str]:
        """One translation for each input. A beam of 1 is greedy; a blank line stays blank.

        A larger `length_penalty` favours longer output. The sentences of an input are translated
        one by one, unless `split` is False. Whatever is then too long for the model is translated
        in parts, with a warning.

        To save time, a beam of up to 5 drops prefixes that fall far behind, unless `exact` is True
        or `length_penalty` is over 1.
        """
        require(not isinstance(sentences, str), "give a list of sentences, such as [text]")
        lines = list(enumerate(sentences, 1))
        return self._translate(lines, beam_size, length_penalty, split, exact)

    def evaluate(
        self, pairs: Iterable[tuple[str, str]], beam_size: int = 5, length_penalty: float = 1.0
    ) -> Evaluation:
        """Translate each distinct source once, whole and exactly, and score it on all references.

        The result has the `scores`, and the lists `sources`, `translations` and `references`.
        """
        sources, references = group_references(pairs)
        translations = self.translate(sources, beam_size, length_penalty, split=False, exact=True)
        scores = metrics.score(translations, references, self.target_language)
        return Evaluation(
            scores=scores, sources=sources, translations=translations, references=references
        )

    def attention(
        self, sentence: str, translation: str | None = None, beam_size: int = 5
    ) -> AttentionMap:
        """The weights over `sentence` as the model writes `translation`, by default its own.

        The result is a named tuple of `weights`, `source_tokens` and `target_tokens`, end tokens
        included. The weights are `[target, source]`, after any axes for layers and heads.
        """
        source, target = self._pair(sentence, translation, beam_size)
        source_ids, inputs = self._teacher_forcing(source, target)
        with evaluating(self.model):
            memory, state = self.model.encode(source_ids, torch.tensor([len(source)]))
            _, _, weights = self.model.advance(inputs, memory, state, need_weights=True)
        if weights is None:
            raise AttnbookError(f"{type(self.model).__name__} returns no attention weights")
        pieces = self.vocabulary.pieces
        return AttentionMap(weights[0].float().cpu(), pieces(source), pieces(target))

    def attention_maps(
        self, sentence: str, translation: str | None = None, beam_size: int = 5
    ) -> dict[str, AttentionMap]:
        """Every attention of the model by name, where `attention` gives only that over the source.

        The names are "encoder 1, self", "decoder 1, self", "decoder 1, cross" and so on. A
        recurrent translator has only the last. Each map is a named tuple of `weights`, as
        `[heads, queries, keys]`, then the keys' tokens and the queries' tokens. A row of a cross
        map has the token that its step wrote, and a row of a self map the token that it read.

        In a model of your own, a layer is found if it returns its output and its weights,
        `[batch, heads, queries, keys]`, either always or when it is given `need_weights=True`.
        """
        source, target = self._pair(sentence, translation, beam_size)
        source_ids, inputs = self._teacher_forcing(source, target)
        with evaluating(self.model):
            layers = see_attention(self.model, source_ids, inputs)
        require(layers, f"{type(self.model).__name__} returns no attention weights")
        given, read, written = map(self.vocabulary.pieces, (source, inputs[0].tolist(), target))
        forms = {
            "encoder": ("encoder {}, self", given, given),
            "decoder": ("decoder {}, self", read, read),
            "cross": ("decoder {}, cross", given, written),
        }
        maps = {}
        for kind, number, weights, _ in layers:
            name, keys, queries = forms[kind]
            maps[name.format(number)] = AttentionMap(weights.float().cpu(), keys, queries)
        return maps

    def save(
        self, folder: str | os.PathLike[str], *, overwrite: bool = False, half: bool = False
    ) -> None:
        """Write a folder that `load` opens. `half` stores the weights in float16."""
        path = Path(folder)
        require(
            overwrite or not any((path / name).exists() for name in storage.MODEL_FILES),
            f"{path} already holds a model; choose another folder, or pass overwrite=True",
        )
        languages = {
            "source_language": self.source_language,
            "target_language": self.target_language,
        }
        saved = storage.Saved(self.model, self.vocabulary, {**self.info, **languages})
        storage.save_model(path, saved, half)

    def _translate(
        self,
        lines: list[tuple[int, str]],
        beam_size: int,
        length_penalty: float,
        split: bool,
        exact: bool,
    ) -> list[str]:
        """Each line comes with the number by which a warning names it."""
        parts: dict[int, list[list[int]]] = {}
        for number, line in lines:
            require(
                isinstance(line, str), f"a sentence must be a string; got a {type(line).__name__}"
            )
            sentences = split_sentences(line, self.source_language) if split else [line]
            parts[number] = [ids for sentence in sentences for ids in self._parts(sentence, number)]
        self._note_unknown_characters(parts)
        sources = [ids for own in parts.values() for ids in own]
        outputs = iter(self._search(sources, beam_size, length_penalty, exact))
        return [
            " ".join(self._text(next(outputs), number) for _ in own)
            for number, own in parts.items()
        ]

    def _pair(
        self, sentence: str, translation: str | None, beam_size: int
    ) -> tuple[list[int], list[int]]:
        """The ids of a sentence, and of the translation given or else the model's own."""
        source = self.vocabulary.encode(self._prepare(sentence))
        if translation is not None:
            return source, self.vocabulary.encode(translation)
        return source, self._search([source], beam_size, length_penalty=1.0, exact=False)[0]

    def _teacher_forcing(self, source: list[int], target: list[int]) -> tuple[Tensor, Tensor]:
        """What the encoder and the decoder read, as batches of one."""
        inputs, device = [self.vocabulary.bos_id, *target[:-1]], device_of(self.model)
        return torch.tensor([source], device=device), torch.tensor([inputs], device=device)

    def _prepare(self, sentence: str) -> str:
        return tidy(sentence) if self.info.get("tidy_input") else sentence

    def _longest_source(self) -> int:
        """Given more than it was trained on, a model leaves most of it out."""
        try:
            trained_on = int(self.info["training"]["recipe"]["max_seq_length"])
        except (KeyError, TypeError, ValueError):
            trained_on = MAX_SOURCE_TOKENS
        return min(MAX_SOURCE_TOKENS, trained_on, self.model.max_length or MAX_SOURCE_TOKENS)

    def _note_unknown_characters(self, inputs: dict[int, list[list[int]]]) -> None:
        """At the level that the commands show and a notebook does not."""
        unk_id = self.vocabulary.unk_id
        numbers = [n for n, parts in inputs.items() if any(unk_id in ids for ids in parts)]
        if numbers:
            logger.info(
                "%d input(s) have characters that the model does not know; the first is input %d",
                len(numbers),
                numbers[0],
            )

    def _text(self, ids: list[int], number: int) -> str:
        if len(ids) == self.model.max_length and ids[-1] != self.vocabulary.eos_id:
            message = "the translation of input %d is cut at %d tokens, the model's limit"
            logger.warning(message, number, len(ids))
        # Whatever pieces a vocabulary has, a translation is one line.
        return " ".join(self.vocabulary.decode(ids).splitlines())

    def _parts(self, sentence: str, number: int) -> list[list[int]]:
        """A sentence's ids in parts that the model can take: usually one, and none if blank."""
        *ids, eos_id = self.vocabulary.encode(self._prepare(sentence))
        room = max(1, self._longest_source() - 1)
        if len(ids) <= room:
            return [[*ids, eos_id]] if ids else []
        message = "input %d has %d tokens, over the model's %d, and is translated in parts"
        logger.warning(message, number, len(ids) + 1, room + 1)
        parts = []
        for text in split_sentences(sentence, self.source_language):
            ids, start = self.vocabulary.encode(self._prepare(text))[:-1], 0
            while start < len(ids):
                pieces = self.vocabulary.pieces(ids[start : start + room + 1])
                end = start + part_length(pieces, room)
                parts.append([*ids[start:end], eos_id])
                start = end
        return parts

    def _search(
        self, sources: list[list[int]], beam_size: int, length_penalty: float, exact: bool
    ) -> list[list[int]]:
        require(beam_size >= 1, f"beam_size must be at least 1; got {beam_size}")
        encoded = Sentences(sources, self.vocabulary.pad_id)
        order = np.argsort(encoded.lengths, kind="stable")
        outputs: dict[int, list[int]] = {}
        for rows in within_budget(order, encoded.lengths, BATCH_TOKENS // beam_size):
            source, lengths = encoded.padded(rows)
            with fastest_products(self.model, len(rows)):
                found = beam_search(
                    self.model,
                    source.to(device_of(self.model)),
                    lengths,
                    self.vocabulary,
                    beam_size=beam_size,
                    length_penalty=length_penalty,
                    margin=margin_for(beam_size, length_penalty, exact),
                )
            outputs.update(zip(rows.tolist(), found, strict=True))
        return [outputs[row] for row in range(len(sources))]


def load(
    name_or_dir: str | os.PathLike[str] = "transformer",
    *,
    model: TranslationModel | Callable[[int], TranslationModel] | None = None,
    device: str | torch.device | None = None,
) -> Translator:
    """Open a shipped translator, "transformer" or "bahdanau", or a saved folder.

    A folder of one of those names is opened as "./bahdanau". For a class of your own, pass a fresh
    instance as `model`, or a function that makes one from the size of the vocabulary. The saved
    weights are copied into it. The default `device` is CUDA if there is one, and otherwise the CPU.
    """
    shipped = isinstance(name_or_dir, str) and name_or_dir in SHIPPED_NAMES
    folder = SHIPPED / name_or_dir if shipped else Path(name_or_dir).expanduser()
    require(
        folder.is_dir(),
        f"{name_or_dir} is neither a folder nor a shipped model ({', '.join(SHIPPED_NAMES)})",
    )
    storage.require_finished(folder)
    opened, vocabulary, info = storage.load_model(folder, model)
    languages = {
        key: info.pop(key) for key in ("source_language", "target_language") if key in info
    }
    translator = Translator(opened.to(choose_device(device)), vocabulary, info=info, **languages)
    translator._opened_as = str(name_or_dir if shipped else folder.resolve())
    return translator
