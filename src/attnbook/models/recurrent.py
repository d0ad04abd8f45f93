"""What the recurrent translators share: their sizes, the encoder and the decoder's cell."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from attnbook.attention import padding_mask
from attnbook.errors import require_choice, require_fraction, require_positive
from attnbook.models.dropout import Dropout
from attnbook.models.embedding import TokenEmbedding
from attnbook.models.interface import TranslationModel
from attnbook.models.sizes import require_buildable

CELLS = ("gru", "lstm")

# (hidden,) for a GRU and (hidden, cell) for an LSTM; each is [batch, decoder].
CellState = tuple[Tensor, ...]


@dataclass(frozen=True, kw_only=True)
class RecurrentConfig:
    """The settings of `Seq2Seq`, which the other recurrent translators have too."""

    vocab_size: int  # the length of the vocabulary
    embedding_size: int = 128  # the width of a token's vector
    encoder_size: int = 128  # the width of each direction, so an annotation is twice as wide
    decoder_size: int = 256  # the width of the decoder's state
    cell: str = "gru"  # "gru" or "lstm"
    dropout: float = 0.0  # on the embeddings, and on each step's output
    tie_embeddings: bool = True  # use the embeddings as the output layer

    def __post_init__(self) -> None:
        require_positive(self, "vocab_size", "embedding_size", "encoder_size", "decoder_size")
        require_choice("cell", self.cell, CELLS)
        require_fraction(self, "dropout")
        require_buildable(self)

    @property
    def annotation_size(self) -> int:
        return 2 * self.encoder_size


class Memory(NamedTuple):
    """What an attentive decoder keeps of the source."""

    annotations: Float[Tensor, "batch source annotation"]  # the values
    keys: Float[Tensor, "batch source width"]  # the annotations, prepared by the score
    mask: Bool[Tensor, "batch source"]


def reverse_sentences(
    x: Float[Tensor, "batch source width"], mask: Bool[Tensor, "batch source"]
) -> Float[Tensor, "batch source width"]:
    """Reverse each row's real tokens and leave its padding at the end."""
    positions = torch.arange(x.shape[1], device=x.device)
    mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)
    return x.gather(1, mirrored[:, :, None].expand_as(x))


class BidirectionalEncoder(nn.Module):
    """Annotation j joins a summary of words 1…j to a summary of words j…n."""

    def __init__(self, input_size: int, hidden_size: int, cell: str = "gru") -> None:
        super().__init__()
        network = nn.GRU if cell == "gru" else nn.LSTM
        self.rightward = network(input_size, hidden_size, batch_first=True)
        self.leftward = network(input_size, hidden_size, batch_first=True)

    def forward(
        self, embedded: Float[Tensor, "batch source embedding"], mask: Bool[Tensor, "batch source"]
    ) -> Float[Tensor, "batch source annotation"]:
        # Both networks meet the padding last, so it cannot reach a real word's state.
        rightward, _ = self.rightward(embedded)
        leftward, _ = self.leftward(reverse_sentences(embedded, mask))
        return torch.cat([rightward, reverse_sentences(leftward, mask)], dim=-1)


class DecoderCell(nn.Module):
    """One step of a GRU or an LSTM. For either, `state[0]` is the hidden state."""

    def __init__(self, input_size: int, hidden_size: int, cell: str = "gru") -> None:
        super().__init__()
        self.is_gru = cell == "gru"
        self.cell = (nn.GRUCell if self.is_gru else nn.LSTMCell)(input_size, hidden_size)

    def start(self, hidden: Float[Tensor, "batch decoder"]) -> CellState:
        return (hidden,) if self.is_gru else (hidden, torch.zeros_like(hidden))

    def forward(self, inputs: Float[Tensor, "batch input"], state: CellState) -> CellState:
        return (self.cell(inputs, state[0]),) if self.is_gru else self.cell(inputs, state)


class RecurrentModel(TranslationModel):
    """The embeddings, encoder and first state, the same in every recurrent translator."""

    def __init__(self, config: RecurrentConfig, decoder_input_size: int) -> None:
        super().__init__()
        self.config = config
        self.embedding = TokenEmbedding(
            config.vocab_size, config.embedding_size, config.tie_embeddings
        )
        self.dropout = Dropout(config.dropout)
        self.encoder = BidirectionalEncoder(config.embedding_size, config.encoder_size, config.cell)
        self.bridge = nn.Linear(config.encoder_size, config.decoder_size)
        self.decoder = DecoderCell(decoder_input_size, config.decoder_size, config.cell)

    def annotate(
        self, source: Int[Tensor, "batch source"], lengths: Int[Tensor, " batch"]
    ) -> tuple[Float[Tensor, "batch source annotation"], Bool[Tensor, "batch source"]]:
        mask = padding_mask(lengths, source.shape[1], source.device)
        return self.encoder(self.dropout(self.embedding(source)), mask), mask

    def first_state(self, annotations: Float[Tensor, "batch source annotation"]) -> CellState:
        """From the leftward state at the first word, which has read the whole sentence."""
        leftward = annotations[:, 0, self.config.encoder_size :]
        return self.decoder.start(torch.tanh(self.bridge(leftward)))

    def project(self, features: Float[Tensor, "*rows features"]) -> Float[Tensor, "*rows vocab"]:
        return self.embedding.logits(features)


class MaxoutReadout(nn.Module):
    """Bahdanau's output layer: a linear map of its inputs, then the larger of each pair."""

    def __init__(self, config: RecurrentConfig) -> None:
        super().__init__()
        input_size = config.decoder_size + config.annotation_size + config.embedding_size
        self.linear = nn.Linear(input_size, 2 * config.embedding_size)
        self.dropout = Dropout(config.dropout)

    def forward(
        self,
        hidden: Float[Tensor, "batch steps decoder"],
        context: Float[Tensor, "batch steps annotation"],
        embedded: Float[Tensor, "batch steps embedding"],
    ) -> Float[Tensor, "batch steps embedding"]:
        first, second = self.linear(torch.cat([hidden, context, embedded], -1)).chunk(2, dim=-1)
        return self.dropout(torch.maximum(first, second))
