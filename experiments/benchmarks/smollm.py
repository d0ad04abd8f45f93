"""SmolLM2-135M in our class beside `transformers`, in float32. Needs the hub and an idle machine.

The two take turns at greedy writing, and each is given its fastest turn.
"""

import argparse
import time
from pathlib import Path

import torch
import transformers

from attnbook import load_generator
from attnbook.llama.files import REVISIONS
from experiments.common.records import RUNS, Result, ResultFile

NAME = "HuggingFaceTB/SmolLM2-135M"
PROMPTS = (
    "The red car stops, and",
    "To translate a sentence, a model must first",
    "Here is a recipe for a simple soup.\n\n1.",
)
NEW_TOKENS, TURNS = 64, 3


@torch.no_grad()
def measure() -> Result:
    ours, published = load_generator(f"hf:{NAME}", device="cpu"), {"revision": REVISIONS[NAME]}
    theirs = transformers.AutoModelForCausalLM.from_pretrained(
        NAME, dtype=torch.float32, **published
    )
    tokeniser = transformers.AutoTokenizer.from_pretrained(NAME, **published)

    def our_text(prompt: str) -> str:
        return ours.generate(prompt, temperature=0, max_tokens=NEW_TOKENS)

    def their_text(prompt: str) -> str:
        inputs = tokeniser(prompt, return_tensors="pt")
        ids = theirs.generate(**inputs, max_new_tokens=NEW_TOKENS, do_sample=False)
        new_ids = ids[0, inputs.input_ids.shape[1] :]
        assert len(new_ids) == NEW_TOKENS, "the text ended early, so its speed would be wrong"
        return str(tokeniser.decode(new_ids))

    writers = {"attnbook": our_text, "transformers": their_text}
    speeds: dict[str, list[float]] = {system: [] for system in writers}
    texts = {}
    for _ in range(TURNS):
        for system, write in writers.items():
            started = time.perf_counter()
            texts[system] = [write(prompt) for prompt in PROMPTS]
            seconds = time.perf_counter() - started
            speeds[system].append(round(len(PROMPTS) * NEW_TOKENS / seconds, 2))

    whole = "\n".join(map(str.__add__, PROMPTS, texts["transformers"]))
    ids = torch.tensor([ours.tokeniser.encode(whole)])
    return {
        "tokens_per_second": speeds,
        "same_text": texts["attnbook"] == texts["transformers"],
        "logit_tokens": ids.shape[1],
        "logit_difference": (ours.model(ids) - theirs(ids).logits).abs().max().item(),
        "transformers": transformers.__version__,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RUNS / "results", help="folder for them")
    print(ResultFile("smollm", parser.parse_args().results).run(NAME, measure, again=True))
