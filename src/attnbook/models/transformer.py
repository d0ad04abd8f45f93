"""The Transformer translator (Vaswani et al. 2017).

The defaults depart from the paper in being small, pre-norm and rotary. In every setting the
attention projections have no bias, and each sub-layer's output matrix starts at zero.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from attnbook.attention import AttentionPositions, MultiHeadAttention, causal_mask, padding_mask
from attnbook.attention.multihead import KeysValues
from attnbook.errors import require, require_choice, require_fraction, require_positive
from attnbook.models.blocks import DecoderBlock, EncoderBlock, FeedForward, Stream, cached_length
from attnbook.models.dropout import Dropout
from attnbook.models.embedding import TokenEmbedding
from attnbook.models.interface import Advanced, TranslationModel
from attnbook.models.sizes import require_buildable
from attnbook.positions import (
    AlibiPositions,
    LearnedPositions,
    RotaryPositions,
    ShawPositions,
    SinusoidalPositions,
    T5Positions,
)

NORMS = ("pre", "post")
POSITIONS = ("none", "sinusoidal", "learned", "shaw", "t5", "rope", "alibi")


@dataclass(frozen=True, kw_only=True)
class TransformerConfig:
    """The settings of `Transformer`."""

    vocab_size: int  # the length of the vocabulary
    d_model: int = 128  # the width of each token's vector, in every layer
    num_heads: int = 4  # in each attention layer; it must divide `d_model`
    num_encoder_layers: int = 3  # blocks of self-attention and a feed-forward layer
    num_decoder_layers: int = 2  # blocks that also attend to the source
    d_ff: int = 256  # the hidden width of the feed-forward layers
    dropout: float = 0.0  # on the embeddings, and on each sub-layer's output
    norm: str = "pre"  # "pre" normalises before each sub-layer, and "post" after it
    positions: str = "rope"  # "none", "sinusoidal", "learned", "shaw", "t5", "rope" or "alibi"
    max_seq_length: int = 100  # the rows of a learned position table
    tie_embeddings: bool = True  # use the embeddings as the output layer

    def __post_init__(self) -> None:
        require_positive(self, "vocab_size", "d_model", "num_heads", "d_ff", "max_seq_length")
        require_positive(self, "num_encoder_layers", "num_decoder_layers")
        require_fraction(self, "dropout")
        require_choice("norm", self.norm, NORMS)
        require_choice("positions", self.positions, POSITIONS)
        require(
            self.d_model % self.num_heads == 0,
            f"num_heads ({self.num_heads}) must divide d_model ({self.d_model})",
        )
        require(
            self.positions != "rope" or self.head_size % 2 == 0,
            f"rope turns pairs of coordinates, so d_model / num_heads ({self.head_size}) "
            "must be even",
        )
        require_buildable(self)

    @property
    def head_size(self) -> int:
        return self.d_model // self.num_heads


class TransformerMemory(NamedTuple):
    layers: list[KeysValues]  # the encoder's output, as each decoder block will read it
    mask: Bool[Tensor, "batch 1 1 source"]


Caches = list[KeysValues | None]  # one for each decoder block


def absolute_positions(config: TransformerConfig) -> nn.Module | None:
    if config.positions == "learned":
        return LearnedPositions(config.max_seq_length, config.d_model)
    return SinusoidalPositions() if config.positions == "sinusoidal" else None


def attention_positions(
    config: TransformerConfig, num_layers: int, causal: bool
) -> list[AttentionPositions]:
    """The scheme inside each self-attention layer of one stack."""
    match config.positions:
        case "shaw":
            return [ShawPositions(config.head_size) for _ in range(num_layers)]
        case "t5":  # the layers share one table, as in T5
            return [T5Positions(config.num_heads, causal)] * num_layers
        case "rope":
            return [RotaryPositions()] * num_layers
        case "alibi":
            return [AlibiPositions(config.num_heads)] * num_layers
        case _:
            return [AttentionPositions()] * num_layers


class Transformer(TranslationModel):
    """An encoder and a decoder made of attention. Its state is the cache of keys and values."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.config = config
        pre_norm = config.norm == "pre"
        sizes = (config.d_model, config.num_heads, config.d_ff, config.dropout, pre_norm)

        self.embedding = TokenEmbedding(config.vocab_size, config.d_model, config.tie_embeddings)
        self.add_positions = absolute_positions(config)
        self.dropout = Dropout(config.dropout)
        self.encoder = nn.ModuleList(
            EncoderBlock(*sizes, positions)
            for positions in attention_positions(config, config.num_encoder_layers, causal=False)
        )
        self.decoder = nn.ModuleList(
            DecoderBlock(*sizes, positions)
            for positions in attention_positions(config, config.num_decoder_layers, causal=True)
        )
        # A post-norm block already ends in a norm.
        self.encoder_norm = nn.LayerNorm(config.d_model) if pre_norm else nn.Identity()
        self.decoder_norm = nn.LayerNorm(config.d_model) if pre_norm else nn.Identity()
        if config.positions == "learned":
            self.max_length = config.max_seq_length

        for module in self.modules():
            if isinstance(module, MultiHeadAttention | FeedForward):
                nn.init.zeros_(module.output.weight)

    def embed(self, tokens: Int[Tensor, "batch length"], start: int) -> Stream:
        x = self.embedding(tokens)
        if self.add_positions is not None:
            x = self.add_positions(x, start)
        return self.dropout(x)

    def encode(
        self, source: Int[Tensor, "batch source"], lengths: Int[Tensor, " batch"]
    ) -> tuple[TransformerMemory, Caches]:
        mask = padding_mask(lengths, source.shape[1], source.device)[:, None, None, :]
        x = self.embed(source, start=0)
        for block in self.encoder:
            x = block(x, mask)
        x = self.encoder_norm(x)
        layers = [block.cross_attention.keys_values(x) for block in self.decoder_blocks()]
        return TransformerMemory(layers, mask), [None] * len(layers)

    def advance(
        self,
        tokens: Int[Tensor, "batch steps"],
        memory: TransformerMemory,
        state: Caches,
        need_weights: bool = False,
    ) -> Advanced:
        """The weights are the cross-attention, as [batch, layers, heads, steps, source]."""
        start, steps = cached_length(state[0]), tokens.shape[1]
        causal = causal_mask(steps, start + steps, tokens.device)
        x = self.embed(tokens, start)
        caches, weights = [], []
        for block, cache, source in zip(self.decoder, state, memory.layers, strict=True):
            x, cache, block_weights = block(x, cache, causal, source, memory.mask, need_weights)
            caches.append(cache)
            weights.append(block_weights)
        return self.decoder_norm(x), caches, torch.stack(weights, 1) if need_weights else None

    def project(self, features: Float[Tensor, "*rows model"]) -> Float[Tensor, "*rows vocab"]:
        return self.embedding.logits(features)

    def decoder_blocks(self) -> list[DecoderBlock]:
        return [block for block in self.decoder if isinstance(block, DecoderBlock)]
