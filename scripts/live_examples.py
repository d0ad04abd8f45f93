"""The playground's examples. A test holds each to its claim."""

from typing import NamedTuple


class Example(NamedTuple):
    title: str
    settings: dict[str, str]  # as in the playground's address
    notice: str


EXAMPLES = [
    Example(
        "Words change places",
        {"text": "I have a red car.", "model": "bahdanau"},
        "French puts the colour after the noun, so the lines of “red” and “car” cross.",
    ),
    Example(
        "Two models",
        {"text": "My sister has a black cat.", "model": "both"},
        "To write “chat”, both look more at “cat” than at any other word. Nobody told them to.",
    ),
    Example(
        "No looking ahead",
        {"text": "We are going to the beach.", "view": "inside", "head": "decoder-1-1"},
        "Every decoder map is empty above its diagonal: a step cannot see what is not yet written.",
    ),
    Example(
        "Lose the order",
        {"text": "The dog sees the cat.", "view": "break", "without": "positions"},
        "With no positions, the English is a bag of pieces. Swap “dog” and “cat”: the original "
        "changes, and the broken model writes just the same.",
    ),
    Example(
        "Look everywhere",
        {
            "text": "My brother bought an old house near the river last year.",
            "model": "bahdanau",
            "view": "break",
            "uniform": "cross",
        },
        "With uniform weights, every step gets the same average of the English, and words go "
        "missing.",
    ),
    Example(
        "Tu or vous?",
        {"text": "You are very kind.", "view": "steer"},
        "French has two words for “you”. Pick the other one in the first column, and the verb "
        "changes to agree with it.",
    ),
    Example(
        "Too hard",
        {"text": "The committee postponed the referendum indefinitely.", "model": "both"},
        "These models are small. Rare words fall into many pieces, and the two disagree.",
    ),
]
