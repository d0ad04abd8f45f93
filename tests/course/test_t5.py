"""Lab 9's T5 against a tiny random one of `transformers`, and its files. Nothing is downloaded."""

import json
import logging
import re
import shutil
import sys
import warnings
from pathlib import Path

import lab_files
import pytest
import torch
from safetensors.torch import load_file, save, save_file
from torch.testing import assert_close

from attnbook import AttnbookError
from attnbook.attention import padding_mask
from attnbook.course.exercises import lab09
from attnbook.course.t5_names import UNUSED, random_checkpoint
from attnbook.course.t5_support import FILES, open_in_transformers, open_t5
from attnbook.data import Vocabulary

transformers = pytest.importorskip("transformers")
hub = pytest.importorskip("huggingface_hub")

SOLUTION = Path(__file__).parents[2] / "solutions" / "09-real-weights.ipynb"
SIZES = lab09.SIZES
VOCABULARY = Vocabulary.train([("a cat", "un chat")], 16)
CONFIG = {
    "model_type": "t5",
    "eos_token_id": VOCABULARY.eos_id,
    "vocab_size": SIZES.vocab,
    "d_model": SIZES.width,
    "num_heads": SIZES.heads,
    "d_kv": SIZES.head,
    "d_ff": SIZES.hidden,
    "num_layers": SIZES.layers,
    "relative_attention_num_buckets": SIZES.buckets,
    "relative_attention_max_distance": SIZES.max_distance,
}


@pytest.fixture(autouse=True)
def as_a_learner(monkeypatch):
    monkeypatch.delenv("ATTNBOOK_REAL_DATA", raising=False)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "Zoë's T5"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(CONFIG), encoding="utf-8")
    (folder / "spiece.model").write_bytes(VOCABULARY.model)
    save_file(random_checkpoint(SIZES), folder / "model.safetensors", {"format": "pt"})
    return folder


def reference(folder):
    """The solution's own cells, as far as the one that loads `own_folder`."""
    names = {"__name__": "notebook", "can_load": True}
    for source in map(lab_files.source_of, lab_files.read(SOLUTION)["cells"]):
        if source.startswith(("import", "@dataclasses", "# exercise", "def load", "own_folder")):
            exec(source.replace("own_folder = None", f"own_folder = {str(folder)!r}"), names)
    return names


@torch.no_grad()
def test_the_reference_and_the_checks_oracle_equal_transformers(folder, capfd):
    names = reference(folder)
    capfd.readouterr()
    model, theirs = names["model"], open_in_transformers(names["files"])
    assert capfd.readouterr() == ("", "")

    generator, lengths = torch.Generator().manual_seed(0), torch.tensor([4, 15, 1])
    source, target = (torch.randint(SIZES.vocab, (3, n), generator=generator) for n in (15, 13))
    expected = theirs(source, padding_mask(lengths, 15).long(), decoder_input_ids=target).logits
    assert_close(model(source, lengths, target), expected, atol=1e-4, rtol=0)
    oracle, _ = lab09.translate(model, source[1], target[1])
    assert_close(oracle.float(), expected[1], atol=1e-4, rtol=0)


def test_a_folder_that_transformers_saved_has_the_same_names(folder, tmp_path):
    saved = tmp_path / "saved"
    open_in_transformers(open_t5(folder)).save_pretrained(saved)
    shutil.copy(folder / "spiece.model", saved)
    expected = random_checkpoint(SIZES)
    del expected[UNUSED]
    assert_close(open_t5(saved).checkpoint, expected)


def test_copies_of_the_embeddings_are_dropped(folder):
    checkpoint = random_checkpoint(SIZES)
    copy = {"lm_head.weight": checkpoint["shared.weight"].clone()}
    save_file(checkpoint | copy, folder / "model.safetensors")
    assert load_file(folder / "model.safetensors").keys() > open_t5(folder).checkpoint.keys()
    assert_close(open_t5(folder).checkpoint, checkpoint)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_serves_both_models(folder, encoding):
    text = json.dumps(CONFIG, indent=2)
    (folder / "config.json").write_text(text, encoding=encoding, newline="\r\n")
    files = open_t5(folder)
    assert open_in_transformers(files).config.d_ff == SIZES.hidden
    assert files.config == CONFIG


def test_weights_in_float16_are_widened(folder):
    checkpoint = {name: weight.half() for name, weight in random_checkpoint(SIZES).items()}
    save_file(checkpoint, folder / "model.safetensors")
    theirs = open_in_transformers(open_t5(folder))
    assert_close(theirs.lm_head.weight, checkpoint["shared.weight"].float())


@pytest.fixture
def refusal(capfd):
    def refuse(folder):
        assert open_t5(folder) is None
        out, err = capfd.readouterr()
        (line,) = (out + err).splitlines()
        assert "own_folder" in line
        return line

    return refuse


def test_a_path_that_is_no_folder_is_shown_in_full(folder, refusal, monkeypatch):
    monkeypatch.chdir(folder)
    for name in ("t5-small", "config.json"):
        assert f"{Path.cwd() / name} is not a folder" in refusal(name)


@pytest.mark.parametrize("file", FILES)
def test_a_missing_file_is_named(folder, refusal, file):
    (folder / file).unlink()
    assert f"there is no {folder / file}" in refusal(folder)


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("damage", ["empty", "cut short", "web page", "list"])
def test_a_damaged_file_is_named(folder, refusal, file, damage):
    whole = (folder / file).read_bytes()
    contents = {"empty": b"", "cut short": whole[:-9], "web page": b"<html>", "list": b"[]"}
    (folder / file).write_bytes(contents[damage])
    assert f"{folder / file} is damaged" in refusal(folder)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"model_type": "bert"}, "original T5"),
        ({"feed_forward_proj": "gated-gelu"}, "Flan-T5"),
        ({"tie_word_embeddings": False}, "Flan-T5"),
        ({"num_decoder_layers": 1}, "original T5"),
        ({"layer_norm_epsilon": 1e-5}, "original T5"),
        ({"d_kv": None}, "needs a positive whole number for d_kv"),
        ({"num_layers": "2"}, "needs a positive whole number for num_layers"),
        ({"d_ff": 14}, "wi.weight should be [14, 8], and is [13, 8]"),
        ({"num_layers": 3}, "decoder.block.2.layer.0.SelfAttention.k.weight should be [12, 8]"),
        ({"num_layers": 1}, "should be absent, and is [12, 8]"),
        ({"eos_token_id": 9}, "spiece.model is another model's"),
    ],
)
def test_a_config_of_another_model_says_what_differs(folder, refusal, changes, problem):
    (folder / "config.json").write_text(json.dumps(CONFIG | changes), encoding="utf-8")
    assert problem in refusal(folder)


def test_the_weights_of_another_model_are_refused(folder, refusal):
    (folder / "model.safetensors").write_bytes(save({"table.weight": torch.zeros(2, 3)}))
    assert "model.safetensors does not fit config.json" in refusal(folder)


@pytest.mark.parametrize("rows", [9, 32128])
def test_a_vocabulary_of_another_size_is_refused(folder, refusal, rows):
    (folder / "config.json").write_text(json.dumps(CONFIG | {"vocab_size": rows}), encoding="utf-8")
    save_file(random_checkpoint(SIZES._replace(vocab=rows)), folder / "model.safetensors")
    assert "spiece.model is another model's" in refusal(folder)


def test_a_download_is_pinned_quiet_and_has_a_time_limit(folder, monkeypatch, caplog, recwarn):
    def download(name, file, **options):
        assert name == "google-t5/t5-small" and 0 < options["etag_timeout"] <= 60
        assert re.fullmatch("[0-9a-f]{40}", options["revision"]), "a branch or a tag can move"
        assert hub.utils.are_progress_bars_disabled()
        warnings.warn("no token", stacklevel=1)
        logging.getLogger("hub").warning("no token")
        return str(folder / file)

    monkeypatch.setattr(hub, "hf_hub_download", download)
    had_no_bars = hub.utils.are_progress_bars_disabled()
    assert open_t5().config == CONFIG
    logging.getLogger("hub").warning("afterwards")
    assert caplog.messages == ["afterwards"] and not recwarn
    assert hub.utils.are_progress_bars_disabled() == had_no_bars


def test_offline_a_learner_is_told_what_to_do_and_a_test_fails(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path))
    assert open_t5() is None
    advice = capsys.readouterr().out
    assert "could not download" in advice and "own_folder" in advice
    monkeypatch.setenv("ATTNBOOK_REAL_DATA", "short")
    with pytest.raises(AttnbookError, match="could not download"):
        open_t5()


def test_without_the_extra_a_folder_opens_and_the_rest_says_what_to_install(
    folder, monkeypatch, capsys
):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    monkeypatch.setitem(sys.modules, "transformers", None)
    files = open_t5(folder)
    assert files.config == CONFIG
    assert open_t5() is None and open_in_transformers(files) is None
    assert capsys.readouterr().out.count('pip install ".[t5]"') == 2
