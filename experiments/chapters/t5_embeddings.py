"""Embeddings for our vocabulary, made from those of T5-small. Needs the `t5` extra."""

import torch
from jaxtyping import Float
from safetensors import safe_open
from torch import Tensor, nn

from attnbook.course import t5_support
from attnbook.data import Vocabulary


def average_over_pieces(
    ours: Vocabulary, theirs: Vocabulary, table: Float[Tensor, "theirs width"]
) -> dict[int, Float[Tensor, " width"]]:
    """Spell each of our pieces in theirs, and average those vectors. Some cannot be spelt."""
    their_ids = {piece: id for id, piece in enumerate(theirs.pieces(range(len(theirs))))}
    special = {ours.pad_id, ours.unk_id, ours.bos_id, ours.eos_id}
    vectors = {}
    for id, piece in enumerate(ours.pieces(range(len(ours)))):
        if id not in special and (spelling := spell(piece, their_ids)):
            vectors[id] = table[spelling].mean(dim=0)
    return vectors


def spell(piece: str, ids: dict[str, int]) -> list[int] | None:
    """In the fewest pieces. A tokeniser would take the inside of a word for the start of one."""
    shortest: dict[int, list[int]] = {0: []}  # for each prefix, by its length
    for end in range(1, len(piece) + 1):
        ways = [[*way, ids[piece[n:end]]] for n, way in shortest.items() if piece[n:end] in ids]
        if ways:
            shortest[end] = min(ways, key=len)
    return shortest.get(len(piece))


def principal_components(
    vectors: Float[Tensor, "rows width"], count: int
) -> Float[Tensor, "rows count"]:
    centred = vectors - vectors.mean(dim=0)
    directions = torch.linalg.svd(centred, full_matrices=False).Vh
    return centred @ directions[:count].T


@torch.no_grad()
def start_from_t5(table: nn.Embedding, vocabulary: Vocabulary) -> None:
    """Replace the rows that T5 can spell, at the scale of the random ones."""
    folder = t5_support.download()
    theirs = Vocabulary((folder / "spiece.model").read_bytes())
    with safe_open(folder / "model.safetensors", "pt") as weights:
        vectors = average_over_pieces(vocabulary, theirs, weights.get_tensor("shared.weight"))
    reduced = principal_components(torch.stack(list(vectors.values())), table.embedding_dim)
    table.weight[list(vectors)] = reduced * table.weight.std() / reduced.std()
