"""Lab 10: two whole translators, their training and decoding, and three models to diagnose."""

from functools import partial
from typing import Any

from attnbook import attention, models, positions
from attnbook.course.checking import shortcuts
from attnbook.course.checking.exercise import Exercise, one_lab
from attnbook.course.checking.trial import Trial, insist
from attnbook.course.exercises.lab10_decoding import check_greedy
from attnbook.course.exercises.lab10_models import check_bahdanau, check_transformer
from attnbook.course.exercises.lab10_training import check_loop, check_loss
from attnbook.course.patients import FAULTS

# What would show if a model had each fault. It says how to rule one out, and points to no other.
SIGNS = {
    "large logits": "its first loss would be far above ln V",
    "cut gradient": "some of its layers would get no gradient at all",
    "future leaks": "changing the last target token would move the logits of earlier steps",
    "stepwise": "feeding a target one token at a time would change its logits",
    "padding": "a sentence would get other logits in a padded batch than alone",
    "source ignored": "changing a word of the source would leave the logits as they were",
    "no source positions": "swapping two words of the source would leave the logits as they were",
    "softmax axis": "a step's attention weights would not sum to 1",
}


def check_diagnosis(name: str, diagnose: Any, trial: Trial) -> None:
    answer = diagnose()
    fault = " ".join(answer.lower().split()) if isinstance(answer, str) else ""
    insist(fault in SIGNS, f"return one of these strings: {', '.join(map(repr, SIGNS))}.")
    insist(
        fault == FAULTS[name],
        f"if that were the fault of patient {name}, {SIGNS[fault]}. "
        "Test it, and you will see that this does not happen.",
    )


OUR_PARTS = (
    *(name for package in (attention, positions, models) for name in package.__all__),
    *("BidirectionalEncoder", "EncoderBlock", "DecoderBlock", "FeedForward", "TokenEmbedding"),
)
# To subclass `TranslationModel` is to borrow nothing: its three methods are empty.
WHOLE_MODEL: dict[str, Any] = {
    "forbids": shortcuts.ATTENTION,
    "counterparts": tuple(name for name in OUR_PARTS if name != "TranslationModel"),
}
EXERCISES = one_lab(
    Exercise("bahdanau", "Bahdanau", check_bahdanau, **WHOLE_MODEL),
    Exercise("loss", "batch_loss", check_loss, counterparts=("smoothed_cross_entropy",)),
    Exercise("training-loop", "train_model", check_loop, ("loss",), counterparts=("train",)),
    Exercise("greedy", "greedy", check_greedy, counterparts=("greedy_search", "beam_search")),
    Exercise("transformer", "Transformer", check_transformer, **WHOLE_MODEL),
    Exercise("patient-a", "fault_of_a", partial(check_diagnosis, "A")),
    Exercise("patient-b", "fault_of_b", partial(check_diagnosis, "B")),
    Exercise("patient-c", "fault_of_c", partial(check_diagnosis, "C")),
)
