"""A model as a beam search sees it: one row for each open prefix, of all the sentences."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from attnbook.models import TranslationModel
from attnbook.models.interface import select_rows


class Rows:
    """For any model. At first there is one row for each sentence."""

    def __init__(
        self,
        model: TranslationModel,
        source: Int[Tensor, "batch source"],
        lengths: Int[Tensor, " batch"],
    ) -> None:
        self.model = model
        self.memory, self.state = model.encode(source, lengths)
        self.owners = torch.arange(len(source), device=source.device)  # each row's sentence

    def advance(self, tokens: Int[Tensor, " rows"]) -> Float[Tensor, "rows features"]:
        features, self.state, _ = self.model.advance(tokens[:, None], self.memory, self.state)
        return features[:, 0]

    def branch(self, parents: Int[Tensor, " rows"], slots: Int[Tensor, " rows"]) -> None:
        """Each new row continues its parent, and has a slot of its own in its sentence's beam."""
        self.state = select_rows(self.state, parents)
        # A sentence's rows all hold the same memory, so reordering them changes nothing.
        if not self.owners[parents].equal(self.owners):
            self.memory, self.owners = select_rows(self.memory, parents), self.owners[parents]
