"""Notices an answer that leaves its work to the reference part or to the library's counterpart.

It watches what runs during the check, so an alias, a wrapper and a subclass all look alike. Other
parts of the library are free to use, as the labs themselves use `masked_softmax` once it is taught.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from attnbook.grading.definitions import reference_place

REFERENCE = "the reference part"
NOT_THE_LIBRARY = ("submission", "attnbook.course", "attnbook.grading")
ORACLES = ("attnbook.course.checking.oracles", "attnbook.course.answers")

# The library's functions and classes that do an exercise's whole job.
COUNTERPARTS: dict[str, dict[str, tuple[str, ...]]] = {
    "01-seq2seq": {
        "pad-batch": ("Sentences", "make_batch"),
        "padding-mask": ("padding_mask",),
        "masked-loss": ("smoothed_cross_entropy",),
        "translator": ("Seq2Seq",),
        "greedy": ("greedy_search", "beam_search"),
    },
    "02-bahdanau": {
        "masked-softmax": ("masked_softmax",),
        "soft-lookup": ("soft_lookup",),
        "additive-score": ("AdditiveScore",),
        "encoder": ("BidirectionalEncoder",),
        "decoder-step": ("Bahdanau",),
        "translator": ("Bahdanau",),
        "lstm": ("Bahdanau",),
        "scaled-dot": ("DotScore", "GeneralScore"),
    },
    "03-luong": {
        "dot-score": ("DotScore",),
        "general-score": ("GeneralScore",),
        "concat-score": ("AdditiveScore",),
        "local-m": ("local_lookup",),
        "local-p": ("local_lookup", "CentrePredictor"),
        "decoder-step": ("Luong",),
        "translator": ("Luong",),
    },
    "04-d2l": {},
    "05-self-attention": {
        "attention": ("dot_product_attention", "fused_attention"),
        "key-mask": ("padding_mask",),
        "causal-mask": ("causal_mask",),
        "split-heads": ("MultiHeadAttention",),
        "multi-head": ("MultiHeadAttention",),
    },
    "06-positions": {
        "angles": ("position_angles",),
        "sinusoids": ("sinusoids", "SinusoidalPositions"),
        "rope": ("rotate_pairs", "fused_rotate_pairs", "RotaryPositions"),
        "distances": ("key_offsets",),
        "alibi": ("alibi_slopes", "AlibiPositions"),
        "buckets": ("t5_buckets",),
        "t5-bias": ("T5Positions",),
    },
    "07-transformer": {
        "feed-forward": ("FeedForward",),
        "encoder-block": ("EncoderBlock",),
        "decoder-block": ("DecoderBlock",),
        "embeddings": ("TokenEmbedding",),
        "translator": ("Transformer",),
        "label-smoothing": ("smoothed_cross_entropy",),
        "schedule": ("Recipe", "paper_peak_rate"),
    },
    "08-decoding": {
        "extend": ("best_extensions", "top_of_table"),
        "reorder": ("select_rows",),
        "beam-search": ("beam_search", "plain_beam_search"),
        "bleu": ("corpus_bleu", "tokenised_bleu", "score"),
    },
    "09-real-weights": {
        "offset-buckets": ("t5_buckets",),
        "bias-table": ("T5Positions",),
        "unscaled-attention": ("MultiHeadAttention",),
        "t5-encoder-block": ("EncoderBlock",),
        "t5-decoder-block": ("DecoderBlock",),
    },
}


def module_of(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__")) if frame else ""


@contextmanager
def watching(lab: str, exercise_id: str) -> Iterator[list[str]]:
    """Gives a list, to which it adds the name of each borrowed thing that runs."""
    counterparts, borrowed = COUNTERPARTS[lab].get(exercise_id, ()), list[str]()
    reference = f"<{reference_place(exercise_id)}>"

    def on_call(frame: FrameType, event: str, argument: object) -> None:
        module = module_of(frame)
        if module == "submission" or module.startswith("attnbook."):
            name = frame.f_code.co_qualname.partition(".")[0]
            if frame.f_code.co_filename == reference:
                borrowed.append(REFERENCE)
            elif module.startswith(ORACLES) and module_of(frame.f_back) == "submission":
                borrowed.append(f"the checker's own `{name}`")
            elif name in counterparts and not module.startswith(NOT_THE_LIBRARY):
                borrowed.append(f"the library's `{name}`")

    previous = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield borrowed
    finally:
        sys.settrace(previous)
