"""Does the GPU path work, and how fast is it? Needs neither Jupyter nor a network.

Runs the CUDA tests, the code of the solutions and a throughput measurement. If Multi30k is
already on this machine, it also trains on it for a minute. `--device cpu` rehearses all of
this with no GPU, and writes its file under runs/.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

from attnbook import Translator
from attnbook.commands import settings as flags
from attnbook.course.notebooks import code_cells
from attnbook.data import Corpus, Vocabulary, load_corpus
from attnbook.data.download import local_copy
from attnbook.data.sources import MULTI30K_SHA256, multi30k_file
from attnbook.models import ARCHITECTURES, TranslationModel
from attnbook.training import History, train
from experiments.common.records import RESULTS, ROOT, RUNS, Result, ResultFile

SOLUTIONS = ("*-bahdanau.ipynb", "*-transformer.ipynb")
THROUGHPUT = {
    "bahdanau": {"arch": "bahdanau", "batch_tokens": 8000},
    "transformer": {"arch": "transformer", "batch_tokens": 8000},
    "base": flags.PRESETS["base"],
}
ONE_MINUTE = {"d_model": 256, "d_ff": 1024, "num_layers": 3, "dropout": 0.2, "batch_tokens": 6000}


def python(arguments: list[str], device: str, folder: Path, seconds: int) -> Result:
    """Run Python in a process of its own, so that one failure does not hide the other checks."""
    search_path = [str(ROOT / "src"), os.environ.get("PYTHONPATH", "")]
    variables = {
        "ATTNBOOK_TEST_DEVICE": device,
        "MPLBACKEND": "agg",
        "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
        "PYTHONUTF8": "1",
        "TQDM_DISABLE": "1",
    }
    started = time.perf_counter()
    try:
        command, environment = [sys.executable, *arguments], {**os.environ, **variables}
        status = subprocess.run(command, cwd=folder, env=environment, timeout=seconds).returncode
    except subprocess.TimeoutExpired:
        status = None
    return {"passed": status == 0, "seconds": round(time.perf_counter() - started, 1)}


def run_solution(notebook: Path, device: str) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "solution.py").write_text("\n\n".join(code_cells(notebook)), encoding="utf-8")
        return python(["solution.py"], device, Path(folder), seconds=120)


def trained(
    settings: flags.Settings, corpus: Corpus, vocabulary: Vocabulary, device: str
) -> tuple[TranslationModel, History]:
    settings = flags.combine(flags.DEFAULTS, settings, {"vocab_size": len(vocabulary)})
    config = flags.model_config(settings)
    torch.manual_seed(0)
    model = ARCHITECTURES[settings["arch"]][0](config)
    recipe = flags.make_recipe(settings, config)
    return model, train(model, corpus, vocabulary, recipe, device=device)


def throughput(device: str, steps: int) -> Result:
    """Target tokens per second on pocket, after the first report, when all is warmed up."""
    corpus = Corpus(name="pocket", train=load_corpus("pocket").train)
    vocabulary = Vocabulary.train(corpus.train)
    speeds = {}
    for name, settings in THROUGHPUT.items():
        small = {"batch_size": 2} if device == "cpu" else {}
        settings = flags.combine(settings, {"steps": steps, **small})
        _, history = trained(settings, corpus, vocabulary, device)
        first, last = history.reports[0], history.last
        speeds[name] = round((last.tokens - first.tokens) / (last.seconds - first.seconds))
    return speeds


def one_minute(device: str, minutes: float) -> Result | None:
    needed = [name for name in MULTI30K_SHA256 if ".de." not in name]
    if not all(local_copy(multi30k_file(name)) for name in needed):
        print("Multi30k is not on this machine, so the one-minute run is left out.")
        return None
    corpus = load_corpus("multi30k")
    vocabulary = Vocabulary.train(corpus.train)
    settings = {**ONE_MINUTE, "minutes": minutes}
    model, history = trained(settings, corpus, vocabulary, device)
    # Validation, because this check is run again and again while a recipe is tuned.
    pairs = corpus.valid[:20] if device == "cpu" else corpus.valid
    scores = Translator(model, vocabulary).evaluate(pairs).scores
    return {
        "settings": settings,
        "steps": history.last.step,
        "valid_tokenised_bleu": round(scores.tokenised_bleu, 2),
    }


def measure(device: str) -> Result:
    rehearsal = device == "cpu"
    notebooks = [path for pattern in SOLUTIONS for path in (ROOT / "solutions").glob(pattern)]
    checks = {"tests": python(["-m", "pytest", "-q", "tests/test_cuda.py"], device, ROOT, 120)}
    checks.update({path.name: run_solution(path, device) for path in notebooks})
    return {
        "checks": checks,
        "tokens_per_second": throughput(device, steps=12 if rehearsal else 110),
        "multi30k": one_minute(device, minutes=0.02 if rehearsal else 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    device = parser.parse_args().device
    if device == "cuda" and not torch.cuda.is_available():
        raise SystemExit("gpu-check: PyTorch finds no CUDA device, so nothing was checked")
    results = ResultFile("gpu_check", RESULTS if device == "cuda" else RUNS)
    name = torch.cuda.get_device_name() if device == "cuda" else "rehearsal on the CPU"
    checks = results.run(name, lambda: measure(device), again=True)["checks"]
    print(f"wrote {results.path.relative_to(ROOT)}")
    if failed := [name for name, check in checks.items() if not check["passed"]]:
        raise SystemExit(f"gpu-check: failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
