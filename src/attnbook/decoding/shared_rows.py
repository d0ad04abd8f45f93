"""`Rows` for the library's Transformer, in which a sentence's beams share all keys and values.

The beams are the *queries* of their sentence, so the source is never copied for them. The cache
is a tree: every beam's keys are added to its sentence's, and a mask shows each beam its own
ancestors. So reordering the beams moves a row of the mask, and no key.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float, Int, Shaped
from torch import Tensor, nn

from attnbook.attention import AttentionPositions, MultiHeadAttention, multihead
from attnbook.decoding.rows import Rows
from attnbook.models import Transformer
from attnbook.models.blocks import DecoderBlock
from attnbook.models.interface import select_rows
from attnbook.positions import RotaryPositions

WIDEST_BEAM = 16  # each beam scores the keys of all the others, so the work grows as its square
LANES = 16  # the softmax is far faster on keys that come in whole vectors of the processor


def is_ours(function: object) -> bool:
    return getattr(function, "__globals__", {}).get("__name__", "").startswith("attnbook.")


def can_share(model: Transformer, beam_size: int) -> bool:
    """`SharedRows` stands in for some `forward`s, so those must be as the library wrote them."""
    if type(model) is not Transformer or any(type(b) is not DecoderBlock for b in model.decoder):
        return False
    blocks = model.decoder_blocks()
    attentions = [a for block in blocks for a in (block.self_attention, block.cross_attention)]
    skipped: list[nn.Module] = [*blocks, *attentions]
    functions = [model.encode, model.advance, multihead.fused_attention]
    return (
        beam_size <= WIDEST_BEAM
        and all(type(attention) is MultiHeadAttention for attention in attentions)
        and all(map(is_ours, [*functions, *(part.forward for part in skipped)]))
        and not any(part._forward_hooks or part._forward_pre_hooks for part in skipped)
        # The other schemes read a key's position off its place in the cache.
        and all(
            type(b.self_attention.positions) in (AttentionPositions, RotaryPositions)
            for b in blocks
        )
        and all(type(b.cross_attention.positions) is AttentionPositions for b in blocks)
    )


def round_up(count: int) -> int:
    return math.ceil(count / LANES) * LANES


class Cache(NamedTuple):
    """Laid out so that attention is two batched products, with no copy."""

    keys: Float[Tensor, "sentences heads head keys"]
    values: Float[Tensor, "sentences heads keys head"]

    def longer(self, more: int) -> "Cache":
        return Cache(F.pad(self.keys, (0, more)), F.pad(self.values, (0, 0, 0, more)))


class SharedRows(Rows):
    model: Transformer

    def __init__(
        self,
        model: Transformer,
        source: Int[Tensor, "batch source"],
        lengths: Int[Tensor, " batch"],
        beam_size: int,
    ) -> None:
        super().__init__(model, source, lengths)
        self.beam_size, self.step, self.slots = beam_size, 0, torch.zeros_like(self.owners)
        padding = round_up(source.shape[1]) - source.shape[1]
        caches = [Cache(keys.mT, values).longer(padding) for keys, values in self.memory.layers]
        self.sources = [Cache(keys.contiguous(), values.contiguous()) for keys, values in caches]
        self.source_mask = F.pad(self.memory.mask, (0, padding))
        self.trees = [Cache(keys[..., :0], values[:, :, :0]) for keys, values in self.sources]
        self.ancestors = self.source_mask.new_zeros(len(source), 0)  # [rows, keys]
        self.cells: dict[int, Tensor] = {}  # for each number of heads, until the rows change

    def advance(self, tokens: Int[Tensor, " rows"]) -> Float[Tensor, "rows features"]:
        self.make_room()
        newest = slice(self.step * self.beam_size, (self.step + 1) * self.beam_size)
        self.ancestors.scatter_(1, newest.start + self.slots[:, None], True)
        ancestors = self.by_sentence(self.ancestors[:, None, None, : round_up(newest.stop)])

        x = self.model.embed(tokens[:, None], self.step)
        blocks = self.model.decoder_blocks()
        for block, tree, source in zip(blocks, self.trees, self.sources, strict=True):
            inputs = block.self_residual.read(x)
            keys, values = map(
                self.by_sentence, block.self_attention.keys_values(inputs, self.step)
            )
            tree.keys[..., newest], tree.values[:, :, newest] = keys.mT, values
            x = block.self_residual.add(
                x, self.attend(block.self_attention, inputs, tree, ancestors)
            )
            inputs = block.cross_residual.read(x)
            update = self.attend(block.cross_attention, inputs, source, self.source_mask)
            x = block.cross_residual.add(x, update)
            x = block.feed_residual.add(x, block.feed_forward(block.feed_residual.read(x)))
        self.step += 1
        return self.model.decoder_norm(x[:, 0])

    def attend(
        self,
        attention: MultiHeadAttention,
        x: Float[Tensor, "rows 1 model"],
        cache: Cache,
        mask: Bool[Tensor, "sentences 1 #beam keys"],
    ) -> Float[Tensor, "rows 1 model"]:
        queries = attention.positions.rotate(attention.split_heads(attention.query(x)), self.step)
        num_keys, scale = mask.shape[-1], queries.shape[-1] ** -0.5
        products = self.by_sentence(queries) @ cache.keys[..., :num_keys]
        hidden = torch.where(mask, 0.0, torch.finfo(products.dtype).min / 2).to(products.dtype)
        weights = torch.add(hidden, products, alpha=scale).softmax(dim=-1)
        context = weights @ cache.values[:, :, :num_keys]
        by_row = context.flatten(0, 2).index_select(0, self.cells_of(attention.num_heads))
        return attention.output(by_row.view_as(x))

    def cells_of(self, num_heads: int) -> Int[Tensor, " rows*heads"]:
        """Where each head of each row stands, in a flattened [sentences, heads, beam]."""
        if num_heads not in self.cells:
            heads = torch.arange(num_heads, device=self.slots.device)
            heads = self.owners[:, None] * num_heads + heads
            self.cells[num_heads] = (heads * self.beam_size + self.slots[:, None]).flatten()
        return self.cells[num_heads]

    def by_sentence(
        self, rows: Shaped[Tensor, "rows heads 1 n"]
    ) -> Shaped[Tensor, "sentences heads beam n"]:
        """The empty slots get zeros."""
        _, num_heads, _, width = rows.shape
        grid = rows.new_zeros(len(self.source_mask), num_heads, self.beam_size, width)
        grid.view(-1, width).index_copy_(0, self.cells_of(num_heads), rows.reshape(-1, width))
        return grid

    def make_room(self) -> None:
        room = self.ancestors.shape[1]
        if (self.step + 1) * self.beam_size > room:
            more = round_up(max(room // 2, 8 * self.beam_size))
            self.trees = [tree.longer(more) for tree in self.trees]
            self.ancestors = F.pad(self.ancestors, (0, more))

    def branch(self, parents: Int[Tensor, " rows"], slots: Int[Tensor, " rows"]) -> None:
        self.owners, self.slots, self.cells = self.owners[parents], slots, {}
        self.ancestors = self.ancestors.index_select(0, parents)
        still_open, renumbered = self.owners.unique_consecutive(return_inverse=True)
        if len(still_open) < 0.7 * len(self.source_mask):  # enough have ended to pay for a copy
            shared = self.trees, self.sources, self.source_mask
            self.trees, self.sources, self.source_mask = select_rows(shared, still_open)
            self.owners = renumbered
