import numpy as np
import torch

from attnbook.data import Vocabulary
from experiments.chapters.t5_embeddings import average_over_pieces, principal_components, spell


def test_a_piece_is_spelt_in_the_fewest_pieces_and_not_the_greediest():
    ids = {"▁": 0, "▁ab": 1, "▁a": 2, "bcd": 3, "c": 4, "d": 5}
    assert spell("▁abcd", ids) == [2, 3]
    assert spell("cd", ids) == [4, 5]
    assert spell("cx", ids) is None


def test_each_vector_is_a_mean_over_the_same_letters():
    pairs = [("the black cat sleeps", "le chat noir dort")] * 3
    ours, theirs = Vocabulary.train(pairs, 60), Vocabulary.train(pairs, 25)
    lengths = torch.tensor([[float(len(piece))] for piece in theirs.pieces(range(len(theirs)))])
    identity = average_over_pieces(theirs, theirs, lengths)
    assert {id: vector.item() for id, vector in identity.items()} == {
        id: lengths[id].item() for id in range(4, len(theirs))
    }
    means = average_over_pieces(ours, theirs, lengths)
    counts = [len(ours.pieces([id])[0]) / mean.item() for id, mean in means.items()]
    assert np.allclose(counts, np.round(counts)) and max(counts) > 1


def test_the_components_have_the_largest_variances_of_the_covariance():
    vectors = torch.randn(50, 7, generator=torch.Generator().manual_seed(0)).double() + 3
    largest = np.linalg.eigvalsh(np.cov(vectors.numpy().T))[::-1][:3]
    assert np.allclose(principal_components(vectors, 3).T.cov(), np.diag(largest))
