"""The translators and the language model, all behind the interface of `TranslationModel`."""

from typing import Any

from attnbook.models.bahdanau import Bahdanau, BahdanauConfig
from attnbook.models.interface import TranslationModel
from attnbook.models.language import LanguageModel, LanguageModelConfig
from attnbook.models.luong import Luong, LuongConfig
from attnbook.models.plugging import plug_in
from attnbook.models.recurrent import RecurrentConfig
from attnbook.models.seq2seq import Seq2Seq
from attnbook.models.transformer import Transformer, TransformerConfig

# The model and configuration classes of each translator.
ARCHITECTURES: dict[str, tuple[Any, Any]] = {
    "seq2seq": (Seq2Seq, RecurrentConfig),
    "bahdanau": (Bahdanau, BahdanauConfig),
    "luong": (Luong, LuongConfig),
    "transformer": (Transformer, TransformerConfig),
}
# All that `--arch` or a saved config can name.
MODELS = {**ARCHITECTURES, "lm": (LanguageModel, LanguageModelConfig)}

__all__ = [
    "Bahdanau",
    "BahdanauConfig",
    "LanguageModel",
    "LanguageModelConfig",
    "Luong",
    "LuongConfig",
    "RecurrentConfig",
    "Seq2Seq",
    "Transformer",
    "TransformerConfig",
    "TranslationModel",
    "plug_in",
]
