"""Multi-head attention in three steps, any of which a subclass can replace."""

import math

from jaxtyping import Bool, Float
from torch import Tensor

from attnbook.attention.masks import masked_softmax, require_clear_axes
from attnbook.attention.multihead import KeysValues, MultiHeadAttention
from attnbook.errors import require

Table = Float[Tensor, "batch heads queries keys"]


class CustomAttention(MultiHeadAttention):
    """Subclass this, replace `score`, `weigh` or `mix`, and give the class to `plug_in`.

    As it stands, it is `MultiHeadAttention`. In self-attention the queries are the last positions
    among the keys, so during decoding one query meets all the keys so far.
    """

    def score(
        self,
        queries: Float[Tensor, "batch heads queries head"],
        keys: Float[Tensor, "batch heads keys head"],
    ) -> Table:
        """How well each key suits each query. A position scheme's bias is added afterwards."""
        return queries @ keys.mT / math.sqrt(queries.shape[-1])

    def weigh(self, scores: Table, mask: Bool[Tensor, "batch heads queries keys"]) -> Table:
        """Turn the scores into weights, which must be zero wherever the mask is False."""
        return masked_softmax(scores, mask)

    def mix(
        self, weights: Table, values: Float[Tensor, "batch heads keys head"]
    ) -> Float[Tensor, "batch heads queries head"]:
        """Each query's context."""
        return weights @ values

    def forward(
        self,
        x: Float[Tensor, "batch queries model"],
        keys_values: KeysValues,
        mask: Bool[Tensor, "#batch #heads #queries keys"],
        need_weights: bool = False,
    ) -> tuple[Float[Tensor, "batch queries model"], Table | None]:
        keys, values = keys_values
        num_queries, num_keys = x.shape[1], keys.shape[2]
        queries = self.positions.rotate(self.split_heads(self.query(x)), num_keys - num_queries)
        table = (*queries.shape[:-1], num_keys)
        require_clear_axes(mask, table)

        scores = self._shaped("score", self.score(queries, keys), table)
        if (bias := self.positions.score_bias(queries, num_keys)) is not None:
            scores = scores + bias
        weights = self._shaped("weigh", self.weigh(scores, mask.expand(table)), table)
        context = self._shaped("mix", self.mix(weights, values), queries.shape)
        if self.positions.changes_values:
            context = context + self.positions.value_bias(weights)
        return self.output(context.transpose(1, 2).flatten(2)), weights if need_weights else None

    def _shaped(self, step: str, result: Tensor, shape: tuple[int, ...]) -> Tensor:
        """A wrong shape would often broadcast, and train without a word."""
        found = list(result.shape) if isinstance(result, Tensor) else type(result).__name__
        axes = f"[batch, heads, queries, {'head' if step == 'mix' else 'keys'}]"
        require(
            found == list(shape),
            f"{type(self).__name__}.{step} must return shape {axes}, here {list(shape)}; "
            f"got {found}",
        )
        return result
