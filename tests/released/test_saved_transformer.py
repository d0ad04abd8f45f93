"""The release wrote the archive: a tiny Transformer in float16, and what it computed."""

import json
import shutil
from pathlib import Path

import pytest

import attnbook
from attnbook.training import validation_loss


def test_a_transformer_of_format_1_computes_what_it_did(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1-transformer.zip"), tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text(encoding="utf-8"))
    translator = attnbook.load(tmp_path / "model", device="cpu")
    loss = validation_loss(translator.model, expected["pairs"], translator.vocabulary)
    assert loss == pytest.approx(expected["loss"], abs=1e-4)
