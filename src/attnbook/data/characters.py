"""The simplest tokeniser: one token for each character."""

from collections.abc import Sequence

from attnbook.errors import AttnbookError


class Characters:
    """Nothing is normalised, so spaces and line breaks come back as they were."""

    def __init__(self, model: bytes) -> None:
        self.model = model
        self.alphabet = model.decode("utf-8")
        self.ids = {character: index for index, character in enumerate(self.alphabet)}

    @classmethod
    def of(cls, *texts: str) -> "Characters":
        """A tokeniser for all the characters in `texts`."""
        return cls("".join(sorted(set().union(*texts))).encode("utf-8"))

    def __len__(self) -> int:
        return len(self.alphabet)

    def encode(self, text: str) -> list[int]:
        """The id of each character. One that is not in the alphabet is refused."""
        try:
            return [self.ids[character] for character in text]
        except KeyError as error:
            raise AttnbookError(
                f"the model cannot read {error.args[0]!r}, which was not in its training text"
            ) from None

    def decode(self, ids: Sequence[int]) -> str:
        """The text that `ids` spell."""
        return "".join(self.alphabet[index] for index in ids)
