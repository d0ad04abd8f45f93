"""Is cross-attention a word alignment? Score its links against true ones.

Each model is fed the reference translation. A quarter of the sentences choose its layer, head and
reading, and the rest are scored. Counts are kept by sentence, so that they can be resampled.
"""

import argparse
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

import attnbook
from attnbook import Translator
from attnbook.course.t5_support import REVISION
from attnbook.data import Vocabulary, load_corpus, pocket
from attnbook.data.pairs import sentence_key
from attnbook.models import ARCHITECTURES, TranslationModel
from attnbook.training import Recipe
from attnbook.translator import SHIPPED_NAMES
from experiments.chapters import hansards
from experiments.chapters.head_ablation import make_uniform
from experiments.chapters.word_links import (
    SHIFTS,
    Encode,
    Link,
    Linked,
    best_single,
    diagonal,
    error_rate,
    membership,
    overlap,
    strongest,
    word_weights,
)
from experiments.common.comparison import SEEDS, Data, one_run, quality
from experiments.common.records import Result, ResultFile

T5, T5_PREFIX, T5_BATCH = "google-t5/t5-small", "translate English to French: ", 16
RECIPE = Recipe(steps=300, batch_tokens=600)
SIZES = {
    "transformer": {"d_model": 64, "d_ff": 128},
    "bahdanau": {"embedding_size": 64, "encoder_size": 32, "decoder_size": 64, "num_units": 64},
}

Weights = Float[Tensor, "layers heads steps source"]
Overlaps = list[tuple[int, int]]  # one for each sentence


class Attender(NamedTuple):
    encode: Encode
    weights: Callable[[Sequence[Linked]], Iterator[Weights]]
    prefix: str = ""


def ours(translator: Translator) -> Attender:
    def weights(pairs: Sequence[Linked]) -> Iterator[Weights]:
        for pair in pairs:
            found = translator.attention(pair.source, pair.target).weights
            yield found if found.ndim == 4 else found[None, None]

    return Attender(translator.vocabulary.encode, weights)


@functools.cache
def t5() -> Attender:
    from transformers import AutoTokenizer, T5Model

    tokenizer: Any = AutoTokenizer.from_pretrained(T5, revision=REVISION)
    # The fused kernels do not return their weights.
    model = T5Model.from_pretrained(T5, revision=REVISION, attn_implementation="eager").eval()
    padded = functools.partial(tokenizer, padding=True, return_tensors="pt")

    @torch.no_grad()
    def weights(pairs: Sequence[Linked]) -> Iterator[Weights]:
        for start in range(0, len(pairs), T5_BATCH):
            batch = pairs[start : start + T5_BATCH]
            source = padded([T5_PREFIX + pair.source for pair in batch])
            target = padded([pair.target for pair in batch])
            inputs = target.input_ids.roll(1, dims=1)
            inputs[:, 0] = model.config.decoder_start_token_id
            output = model(
                **source, decoder_input_ids=inputs, output_attentions=True, use_cache=False
            )
            for row, found in enumerate(torch.stack(output.cross_attentions, dim=1)):
                steps, length = target.attention_mask[row].sum(), source.attention_mask[row].sum()
                yield found[:, :, :steps, :length]

    return Attender(tokenizer.encode, weights, T5_PREFIX)


def pocket_validation() -> list[Linked]:
    """The validation split of `pocket`, whose links are all sure."""
    return [
        Linked(p.source, p.target, p.source_words, p.target_words, p.links, p.links)
        for p in pocket.generate(1000)[500:]
    ]


def split(pairs: Sequence[Linked]) -> tuple[list[Linked], list[Linked]]:
    """Sentences to choose on, and sentences to score, shortest first. Repeats stay together."""
    distinct = list(dict.fromkeys(sentence_key(pair.source) for pair in pairs))
    choosing = set(distinct[::4])
    by_length = sorted(pairs, key=lambda pair: len(pair.target))
    return (
        [pair for pair in by_length if sentence_key(pair.source) in choosing],
        [pair for pair in by_length if sentence_key(pair.source) not in choosing],
    )


@functools.cache
def sentences(corpus: str) -> tuple[list[Linked], list[Linked]]:
    return split(pocket_validation() if corpus == "pocket" else hansards.load())


def read_out(attender: Attender, pairs: Sequence[Linked]) -> tuple[dict[str, Overlaps], Tensor]:
    """The overlaps of every way to read the model, and each layer's weight on the end token."""
    overlaps: dict[str, Overlaps] = {}
    on_end = []
    for pair, weights in zip(pairs, attender.weights(pairs), strict=True):
        source = membership(pair.source, pair.source_words, attender.encode, attender.prefix)
        target = membership(pair.target, pair.target_words, attender.encode)
        on_end.append(weights[..., -1].mean(1))
        for reading in SHIFTS:
            for layer, heads in enumerate(word_weights(weights, source, target, reading), 1):
                tables = {f"layer {layer}": heads.mean(0)}
                if len(heads) > 1:
                    tables |= {f"layer {layer}, head {h}": one for h, one in enumerate(heads, 1)}
                for name, table in tables.items():
                    found = overlap(strongest(table), pair)
                    overlaps.setdefault(f"{name}, {reading}", []).append(found)
    return overlaps, torch.cat(on_end, dim=1).mean(1)


def as_text(overlaps: Overlaps, part: int = 0) -> str:
    """As text, a count for every sentence takes one line of the result file."""
    return " ".join(str(counts[part]) for counts in overlaps)


def measure(attender: Attender, corpus: str) -> Result:
    choosing, _ = read_out(attender, sentences(corpus)[0])
    scored, on_end = read_out(attender, sentences(corpus)[1])
    rates = {name: round(error_rate(found), 2) for name, found in choosing.items()}
    layers = [name for name in rates if "head" not in name]
    heads = [name for name in rates if "head" in name] or layers
    layer, head = (min(names, key=rates.__getitem__) for names in (layers, heads))
    return {
        "chosen_layer": layer,
        "chosen_head": head,
        "choosing": rates,
        "scored": {name: round(error_rate(found), 2) for name, found in scored.items()},
        "hits": {name: as_text(scored[name]) for name in [*layers, head]},
        "weight_on_end": [round(weight, 3) for weight in on_end.tolist()],
    }


def baselines(corpus: str) -> Result:
    """Every method makes one link for each target word, so these totals serve them all."""
    choosing, scored = sentences(corpus)
    rules: dict[str, Callable[[Linked], set[Link]]] = {"diagonal": diagonal, "best": best_single}
    overlaps = {name: [overlap(rule(p), p) for p in scored] for name, rule in rules.items()}
    return {
        "sentences": {"choosing": len(choosing), "scored": len(scored)},
        "sure": sum(len(pair.sure) for pair in choosing + scored),
        "possible": sum(len(pair.possible) for pair in choosing + scored),
        "scored": {name: round(error_rate(found), 2) for name, found in overlaps.items()},
        "hits": {name: as_text(found) for name, found in overlaps.items()},
        "totals": as_text(overlaps["diagonal"], part=1),
    }


def pretrained(name: str, corpus: str) -> Result:
    return measure(t5() if name == "t5" else ours(attnbook.load(name, device="cpu")), corpus)


@functools.cache
def pocket_data() -> Data:
    corpus = load_corpus("pocket")
    return Data(corpus, Vocabulary.train(corpus.train))


def trained(arch: str, seed: int, uniform: bool = False) -> Result:
    """A small model trained on `pocket`. With `uniform`, its cross-attention can never learn."""
    model_class, config_class = ARCHITECTURES[arch]

    def build(vocab_size: int) -> TranslationModel:
        model = model_class(config_class(vocab_size=vocab_size, **SIZES[arch]))
        if uniform:
            make_uniform(model, "cross")
        return model

    run, result = one_run(build, pocket_data(), RECIPE, seed)
    result |= quality(run, pocket_data())
    return result if uniform else result | measure(ours(run.translator), "pocket")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", choices=("shipped", "t5", "trained"))
    models = parser.parse_args().models
    results = ResultFile("alignment")
    if models == "trained":
        for arch, seed in itertools.product(SIZES, SEEDS):
            results.run(f"pocket, {arch}, seed {seed}", functools.partial(trained, arch, seed))
        for seed in SEEDS:
            control = functools.partial(trained, "transformer", seed, uniform=True)
            results.run(f"pocket, uniform transformer, seed {seed}", control)
    else:
        names = SHIPPED_NAMES if models == "shipped" else ("t5",)
        for corpus, name in itertools.product(("pocket", "hansards"), names):
            results.run(f"{corpus}, baselines", functools.partial(baselines, corpus))
            results.run(f"{corpus}, {name}", functools.partial(pretrained, name, corpus))
