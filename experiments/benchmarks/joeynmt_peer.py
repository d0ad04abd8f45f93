"""Which learning rate suits JoeyNMT 2.3? It gets our Transformer's sizes, text and vocabulary.

The runs count steps, so they need no quiet machine. `make benchmark` times the best.
"""

import functools
import json
import math
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from attnbook.data import Vocabulary, load_corpus
from attnbook.models import TransformerConfig
from experiments.common.records import ROOT, RUNS, Result, ResultFile

ENVIRONMENT = ROOT / ".venv-joeynmt"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# JoeyNMT's own requirements do not install beside this torch; these are the ones that it uses.
INSTALLS = (
    "torch==2.13.0 sentencepiece==0.2.0 sacrebleu sacremoses subword-nmt tensorboard plotly "
    "matplotlib pyyaml packaging importlib_metadata",
    "--no-deps joeynmt==2.3.0",
)
FOLDER = RUNS / "joeynmt"
RATES = (0.0015, 0.003, 0.006)
SEARCH_STEPS = 600


def install() -> None:
    complete = ENVIRONMENT / "complete"
    if not complete.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        for arguments in INSTALLS:
            subprocess.run([PYTHON, "-m", "pip", "install", "-q", *arguments.split()], check=True)
        complete.touch()


@functools.cache
def export_data() -> None:
    """Plain files for JoeyNMT. The test set has no references: it is only for timing."""
    corpus = load_corpus("multi30k")
    vocabulary = Vocabulary.train(corpus.train)
    files = {"pieces.txt": vocabulary.pieces(range(4, len(vocabulary)))}  # it adds its own specials
    for split in ("train", "valid", "test"):
        files[f"{split}.en"] = [pair.source for pair in getattr(corpus, split)]
        if split != "test":
            files[f"{split}.fr"] = [pair.target for pair in getattr(corpus, split)]
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "pieces.model").write_bytes(vocabulary.model)
    for name, lines in files.items():
        (FOLDER / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def configuration(rate: float, steps: int, check_every: int) -> dict[str, Any]:
    ours = TransformerConfig(vocab_size=1)
    side = {
        "level": "bpe",
        "max_length": 100,
        "voc_file": "pieces.txt",
        "tokenizer_cfg": {"model_file": "pieces.model"},
    }
    stack = {
        "type": "transformer",
        "num_heads": ours.num_heads,
        "hidden_size": ours.d_model,
        "ff_size": ours.d_ff,
        "dropout": 0.0,
        "layer_norm": "pre",
        "embeddings": {"embedding_dim": ours.d_model, "scale": True, "dropout": 0.0},
    }
    return {
        "name": "peer",
        "model_dir": "model",
        "use_cuda": False,
        "data": {
            "train": "train",
            "dev": "valid",
            "test": "test",
            "dataset_type": "plain",
            "src": {"lang": "en", **side},
            "trg": {"lang": "fr", **side},
        },
        "model": {
            "initializer": "xavier_uniform",
            "embed_initializer": "xavier_uniform",
            "tied_embeddings": True,
            "tied_softmax": True,
            "encoder": {"num_layers": ours.num_encoder_layers, **stack},
            "decoder": {"num_layers": ours.num_decoder_layers, **stack},
        },
        "training": {
            "optimizer": "adam",
            "adam_betas": [0.9, 0.98],
            "learning_rate": rate,
            "learning_rate_min": 1e-8,
            "scheduling": "warmupinversesquareroot",
            "learning_rate_warmup": 200,
            "label_smoothing": 0.1,
            "clip_grad_norm": 1.0,
            "normalization": "tokens",
            "batch_type": "token",
            "batch_size": 2000,
            "epochs": 1000,
            "updates": steps,
            "validation_freq": check_every,
            "logging_freq": check_every,
        },
        "testing": {
            "beam_size": 5,
            "beam_alpha": 1.0,
            "batch_size": 64,
            "max_output_length": -1,  # its own rule: 1.5 times the longest source in the batch
            "eval_metrics": ["bleu"],
        },
    }


def run(
    rate: float,
    steps: int,
    check_every: int,
    first_check: int = 0,
    stop_at_bleu: float = math.inf,
    decoding_batch_sizes: tuple[int, ...] = (),
) -> Result:
    install()
    export_data()
    job = {
        "config": configuration(rate, steps, check_every),
        "first_check": first_check,
        "stop_at_bleu": stop_at_bleu,
        "decoding_batch_sizes": decoding_batch_sizes,
    }
    (FOLDER / "model").mkdir(exist_ok=True)
    (FOLDER / "job.json").write_text(json.dumps(job), encoding="utf-8")
    runner = Path(__file__).with_name("joeynmt_runner.py")
    with (FOLDER / "log.txt").open("wb") as log:
        command: list[Any] = [PYTHON, runner, "job.json", "result.json"]
        if subprocess.run(command, cwd=FOLDER, stdout=log, stderr=log).returncode:
            raise SystemExit(f"JoeyNMT failed; see {log.name}")
    return {"rate": rate, **json.loads((FOLDER / "result.json").read_text("utf-8"))}


def short_run(rate: float) -> Result:
    (check,) = run(rate, SEARCH_STEPS, check_every=SEARCH_STEPS)["checks"]
    return {"rate": rate, "steps": check["steps"], "greedy_valid_bleu": check["greedy_valid_bleu"]}


def best_rate() -> float:
    results = ResultFile("joeynmt_peer")
    runs = [results.run(f"rate {rate}", functools.partial(short_run, rate)) for rate in RATES]
    return max(runs, key=lambda result: result["greedy_valid_bleu"])["rate"]


if __name__ == "__main__":
    print(f"best rate: {best_rate()}")
