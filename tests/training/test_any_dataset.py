"""The trainer and storage know nothing of sentence pairs, or of SentencePiece."""

import numpy as np
import pytest
import tiny
import torch
from torch import nn

import attnbook
from attnbook import AttnbookError, storage
from attnbook.data import Batch
from attnbook.models import TranslationModel
from attnbook.training import Recipe
from attnbook.training.dataset import TrainingData
from attnbook.training.trainer import fit


class Letters:
    def __init__(self, model):
        self.model = model

    def __len__(self):
        return len(self.model)


class Windows:
    """Five letters of a text, each labelled with the next."""

    def __init__(self, text, letters):
        self.windows = torch.tensor([letters.model.index(c) for c in text]).unfold(0, 6, 1)

    def plan(self, max_tokens, max_sentences=None, seed=(0,)):
        return np.array_split(np.random.default_rng(seed).permutation(len(self.windows)), 7)

    def batch(self, rows):
        ids, lengths = self.windows[rows], torch.full((len(rows),), 5)
        return Batch(ids[:, :0], 0 * lengths, ids[:, :-1], ids[:, 1:], lengths)


class Bigram(TranslationModel):
    def __init__(self):
        super().__init__()
        self.read, self.write = nn.Embedding(4, 8), nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 4))

    def encode(self, source, lengths):
        return None, None

    def advance(self, tokens, memory, state, need_weights=False):
        return self.read(tokens), None, None

    def project(self, features):
        return self.write(features)


def run(seed=0, text=b"abcd" * 20, **options):
    torch.manual_seed(seed)
    model, letters = Bigram(), Letters(b"abcd")
    windows = Windows(text, letters)
    data = TrainingData(windows, windows, letters, identity={"text": storage.sha256(text)})
    return model, fit(model, data, Recipe(steps=40, learning_rate=0.05), device="cpu", **options)


def test_a_model_with_no_source_trains_saves_and_resumes(tmp_path):
    unbroken, history = run()
    assert history.last.valid_loss < 0.3
    assert unbroken.write(unbroken.read.weight).argmax(1).tolist() == [1, 2, 3, 0]

    with pytest.raises(ZeroDivisionError):
        run(out=tmp_path, checkpoint_seconds=0, callbacks=[lambda report: 1 / (report.step - 30)])
    with pytest.raises(AttnbookError, match="cannot resume.*text"):
        run(text=b"dcba" * 20, out=tmp_path, resume=True)
    steps = []
    run(seed=1, out=tmp_path, resume=True, callbacks=[lambda report: steps.append(report.step)])
    assert steps == [30, 40]

    model, letters, _ = storage.load_model(tmp_path, Bigram(), Letters)
    assert tiny.same_weights(model, unbroken) and letters.model == b"abcd"
    with pytest.raises(AttnbookError, match="Letters as its tokeniser"):
        attnbook.load(tmp_path, model=Bigram())
