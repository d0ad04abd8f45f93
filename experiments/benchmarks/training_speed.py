"""Training beside the first release, with the same flags. Needs an idle machine, and git's history.

The two take turns on one thread, and each is given its fastest turn.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from experiments.common.records import ROOT, RUNS, Result, ResultFile

RELEASE = "5c46fe4e5e399cafb925736cbc0eaad9085c9e65"
FLAGS, TURNS = "--data multi30k --steps 300", 2
# The operations that PyTorch runs in ten steps, less those that only view a tensor another way.
# The steps come after a pass over the pairs, so no table is being made for the first time.
# The long `max_seq_length` keeps attention fused on every processor, as it is on a GPU.
COUNT_OPERATIONS = """
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from attnbook.data import Corpus, Vocabulary, load_corpus
from attnbook.models import Transformer, TransformerConfig
from attnbook.training import Recipe, train

class Counter(TorchDispatchMode):
    count = 0
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.count += not (operation.is_view or operation is torch.ops.aten._unsafe_view.default)
        return operation(*args, **(kwargs or {}))

corpus = Corpus(name="few", train=load_corpus("multi30k").train[:2000], valid=())
vocabulary, counts = Vocabulary.train(corpus.train, 1000), []
model = Transformer(TransformerConfig(vocab_size=len(vocabulary)))
with Counter() as counter:
    note = lambda report: counts.append(counter.count)
    train(model, corpus, vocabulary, Recipe(steps=60, max_seq_length=300), callbacks=[note])
print((counts[-2] - counts[-3]) / 10)
"""


def python(source: Path, *arguments: str) -> str:
    environment = {**os.environ, "PYTHONPATH": str(source), "OMP_NUM_THREADS": "1"}
    return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)


def last_report(source: Path, out: Path) -> Result:
    python(source, "-m", "attnbook", "train", *FLAGS.split(), "--overwrite", "--out", str(out))
    return json.loads((out / "log.jsonl").read_text("utf-8").splitlines()[-1])


def measure() -> Result:
    with tempfile.TemporaryDirectory() as name:
        folder, archive = Path(name), Path(name, "release.zip")
        subprocess.run(["git", "archive", "-o", archive, RELEASE, "src"], cwd=ROOT, check=True)
        with zipfile.ZipFile(archive) as files:
            files.extractall(folder)
        sources = {"first release": folder / "src", "now": ROOT / "src"}
        systems: Result = {
            system: {"operations": float(python(source, "-c", COUNT_OPERATIONS)), "speeds": []}
            for system, source in sources.items()
        }
        for _ in range(TURNS):
            for system, source in sources.items():
                last = last_report(source, folder / system)
                systems[system]["speeds"].append(round(last["tokens"] / last["seconds"]))
                systems[system]["valid_loss"] = round(last["valid_loss"], 3)
    return {"flags": FLAGS, "systems": systems}


def run(folder: Path) -> Result:
    return ResultFile("training_speed", folder).run("transformer", measure)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RUNS / "results", help="folder for them")
    print(run(parser.parse_args().results)["systems"])
