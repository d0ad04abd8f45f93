"""A tiny random Llama, saved by `transformers`, must give the same results as our model."""

import json
import shutil

import huggingface_hub
import pytest
import safetensors.torch
import tokenizers
import torch
from torch.testing import assert_close

from attnbook import AttnbookError, load_generator
from attnbook.cli import main
from attnbook.generator import whole_characters

PROMPT = "The red car"


def save_llama(folder, tied=True, dtype=torch.float32, **saving):
    from transformers import LlamaConfig, LlamaForCausalLM

    tokeniser = tokenizers.ByteLevelBPETokenizer()
    tokeniser.train_from_iterator(["The red car stops. The blue car goes."] * 3, vocab_size=270)
    config = LlamaConfig(
        vocab_size=tokeniser.get_vocab_size(),
        hidden_size=48,
        intermediate_size=20,
        num_hidden_layers=3,
        num_attention_heads=6,
        num_key_value_heads=2,
        max_position_embeddings=40,
        rope_theta=500.0,
        rms_norm_eps=1e-2,
        tie_word_embeddings=tied,
        eos_token_id=None,
    )
    torch.manual_seed(0)
    model = LlamaForCausalLM(config)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.4)
    model.to(dtype).save_pretrained(folder, **saving)
    tokeniser.save(str(folder / "tokenizer.json"))
    return LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    return folder, save_llama(folder)


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved[0], tmp_path / "llama")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | changes), "utf-8")


@pytest.mark.parametrize(
    "options", [{}, {"tied": False, "max_shard_size": "40KB"}, {"dtype": torch.bfloat16}]
)
def test_the_logits_are_those_of_transformers(tmp_path, options):
    theirs, tokens = save_llama(tmp_path, **options), torch.randint(256, (2, 40))
    ours = load_generator(tmp_path, device="cpu").model
    assert_close(ours(tokens), theirs(tokens).logits, atol=1e-4, rtol=1e-4)


def test_an_older_config_gives_the_same(saved, folder):
    edit_config(folder, rope_parameters=None, rope_scaling=None, rope_theta=500, head_dim=None)
    tokens = torch.randint(256, (2, 40))
    assert_close(load_generator(folder).model(tokens), saved[1](tokens).logits, atol=1e-4, rtol=0)


def test_greedy_text_is_that_of_transformers_and_stops_at_the_end_token(saved, folder):
    generator = load_generator(folder)
    prompt = torch.tensor([generator.tokeniser.encode(PROMPT)])
    ids = saved[1].generate(prompt, max_new_tokens=20, do_sample=False)[0, prompt.shape[1] :]
    ids, decode = ids.tolist(), generator.tokeniser.decode
    assert generator.generate(PROMPT, temperature=0, max_tokens=20) == decode(ids)
    edit_config(folder, eos_token_id=[ids[-1]])
    stopped = load_generator(folder).generate(PROMPT, temperature=0, max_tokens=30)
    assert stopped == decode(ids[: ids.index(ids[-1])])


def test_the_loss_is_that_of_transformers(saved):
    generator, text = load_generator(saved[0]), "The blue car stops here."
    ids = torch.tensor([generator.tokeniser.encode(text)])
    assert generator.loss(text) == pytest.approx(saved[1](ids, labels=ids).loss.item(), abs=1e-4)


def test_a_character_of_several_tokens_arrives_whole(saved):
    tokeniser = load_generator(saved[0]).tokeniser
    pieces = whole_characters(tokeniser.encode(" é猫!"), tokeniser.encode(PROMPT), tokeniser)
    assert list(pieces) == [" ", "é", "猫", "!"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "gpt2"}, "architecture is 'gpt2'"),
        ({"architectures": ["LlamaForSequenceClassification"]}, "architectures"),
        ({"rope_scaling": {"rope_type": "llama3", "factor": 8}}, "rope_scaling"),
        ({"rope_parameters": {"rope_type": "linear", "rope_theta": 500}}, "rope_type"),
        ({"sliding_window": 16}, "sliding_window = 16"),
        ({"hidden_act": "gelu"}, "hidden_act"),
        ({"attention_bias": True}, "attention_bias"),
        ({"head_dim": 16}, "head_dim"),
        ({"quantization_config": {"bits": 4}}, "quantization_config"),
        ({"hidden_size": "48"}, "hidden_size must be a whole number"),
        ({"rms_norm_eps": "small"}, "rms_norm_eps cannot be"),
        ({"intermediate_size": 10**9}, "over the limit"),
        ({"intermediate_size": 21}, "gate_proj"),
        ({"num_hidden_layers": 2}, "no place for the weight model.layers.2"),
        ({"tie_word_embeddings": False}, "lack lm_head"),
        ({"vocab_size": 100}, "its tokeniser has"),
    ],
)
def test_what_would_change_the_result_is_refused(folder, changes, message):
    edit_config(folder, **changes)
    with pytest.raises(AttnbookError, match=message):
        load_generator(folder)


def test_a_head_that_is_said_to_be_tied_must_be(folder):
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    weights["lm_head.weight"] = weights["model.embed_tokens.weight"] + 1
    safetensors.torch.save_file(weights, folder / "model.safetensors")
    with pytest.raises(AttnbookError, match="tied lm_head.weight differs"):
        load_generator(folder)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
@pytest.mark.parametrize("fault", ["cut", "missing"])
def test_a_damaged_file_gets_one_line(folder, capsys, name, fault):
    file = folder / name
    file.write_bytes(file.read_bytes()[:100]) if fault == "cut" else file.unlink()
    assert main(["generate", "--model", str(folder), PROMPT]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert name in line or "holds no language model" in line


def test_the_hub_is_asked_for_the_pinned_files(folder, monkeypatch):
    asked = []

    def download(name, file, revision, **options):
        asked.append(revision)
        return folder / file

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    load_generator("hf:HuggingFaceTB/SmolLM2-135M")
    assert set(asked) == {"93efa2f097d58c2a74874c7e644dbc9b0cee75a2"}
    load_generator("hf:HuggingFaceTB/SmolLM2-135M@other")
    assert asked[-1] == "other"


def test_no_network_gets_one_line(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    assert main(["generate", "--model", "hf:HuggingFaceTB/SmolLM2-135M", PROMPT]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "cannot be reached" in line
