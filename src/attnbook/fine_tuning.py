"""Go on training a translator on new pairs, gently enough that it keeps what it knows."""

import dataclasses
import logging
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from attnbook.data import Corpus, Pair, Vocabulary
from attnbook.data.files.names import is_language
from attnbook.devices import device_of
from attnbook.metrics import Scores
from attnbook.storage import distinct_weights
from attnbook.training import History, Recipe
from attnbook.training.checkpoints import digest
from attnbook.training.trainer import fit, model_info
from attnbook.training.translation import encode_corpus
from attnbook.translator import Translator

PASSES, BATCH_SIZE, MOST_STEPS = 4, 32, 2000
INHERITED = ("credit", "tidy_input")  # of a model's `info`

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class FineTuning:
    before: Scores | None  # on the validation pairs, if there are any
    after: Scores | None
    history: History

    def __repr__(self) -> str:
        return f"<Fine-tuned for {self.history.last.step:,} steps: {self.change()}>"

    def change(self) -> str:
        if self.before is None or self.after is None:
            return "no validation pairs"
        before, after = self.before.sacrebleu, self.after.sacrebleu
        return f"validation sacreBLEU {before:.1f} before and {after:.1f} after"


def gentle_settings(num_pairs: int) -> dict[str, Any]:
    """The rates that train a new model quickly would wipe out a trained one."""
    return {
        "steps": max(1, min(math.ceil(PASSES * num_pairs / BATCH_SIZE), MOST_STEPS)),
        "batch_size": BATCH_SIZE,
        "optimizer": "adam",
        "learning_rate": 3e-4,
        "muon_rate": 1e-3,
        "weight_decay": 0.0,
    }


def fine_tune(
    translator: Translator, corpus: Corpus, recipe: Recipe | None = None, **options: Any
) -> FineTuning:
    """Train `translator` further, in place, with the vocabulary that it has.

    The default recipe is gentle: Adam at 0.0003, for four passes or 2,000 steps, whichever is less.
    `options` are the keywords of `train`, such as `out`. The result has the validation scores
    `before` and `after`, and the `history`.
    """
    recipe = recipe or Recipe(**gentle_settings(len(corpus.train)))
    corpus = as_read_by(translator, corpus)
    warn_of_unknown_characters(corpus, translator.vocabulary)
    start = {
        "model": translator._opened_as,
        "sha256": digest(distinct_weights(translator.model)).numpy().tobytes().hex(),
        "training": translator.info.get("training"),
    }
    data = encode_corpus(corpus, translator.vocabulary, translator.model, recipe)
    data.identity["starting weights"] = start["sha256"]
    data.info["training"]["from"] = start
    data.info.update({name: translator.info[name] for name in INHERITED if name in translator.info})

    before = translator.evaluate(corpus.valid).scores if corpus.valid else None
    if before is not None:
        logger.info("validation sacreBLEU before: %.1f", before.sacrebleu)
    history = fit(
        translator.model, data, recipe, **{"device": device_of(translator.model), **options}
    )
    translator.info = model_info(data, recipe, history)
    translator.source_language = translator.info.pop("source_language")
    translator.target_language = translator.info.pop("target_language")
    translator._opened_as = None
    after = translator.evaluate(corpus.valid).scores if corpus.valid else None
    return FineTuning(before, after, history)


def as_read_by(translator: Translator, corpus: Corpus) -> Corpus:
    """With sources as the translator prepares them, and its languages if the corpus has none."""

    def prepared(split: str) -> list[Pair]:
        return [
            Pair(translator._prepare(source), target) for source, target in getattr(corpus, split)
        ]

    corpus = dataclasses.replace(corpus, train=prepared("train"), valid=prepared("valid"))
    own = translator.source_language, translator.target_language
    new = corpus.source_language, corpus.target_language
    if not all(map(is_language, new)):
        return dataclasses.replace(corpus, source_language=own[0], target_language=own[1])
    if new != own and all(map(is_language, own)):
        logger.warning("the model translates %s to %s, and these pairs are %s to %s", *own, *new)
    return corpus


def warn_of_unknown_characters(corpus: Corpus, vocabulary: Vocabulary) -> None:
    counts = Counter(c for source, target in corpus.train for c in {*source, *target})
    unknown = [c for c, _ in counts.most_common() if vocabulary.unk_id in vocabulary.encode(c)]
    if unknown:
        logger.warning(
            "the vocabulary lacks %d character(s) of these pairs, so the model can neither read "
            "nor write them: %s (the first is in %d pair(s)). A new model would learn them",
            len(unknown),
            " ".join(unknown[:20] + ["…"] * (len(unknown) > 20)),
            counts[unknown[0]],
        )
