"""Train and time JoeyNMT. This file runs in JoeyNMT's environment, so it cannot import ours.

Usage: python joeynmt_runner.py JOB.json RESULT.json
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

from joeynmt.config import parse_global_args, set_validation_args
from joeynmt.prediction import predict, prepare
from joeynmt.training import TrainManager


def main(job: dict[str, Any]) -> dict[str, Any]:
    args = parse_global_args(job["config"], rank=0, mode="train")
    model, train_data, valid_data, test_data = prepare(args, rank=0, mode="train")
    common = {"model": model, "device": args.device, "n_gpu": 0, "autocast": args.autocast}
    greedy = set_validation_args(args.test)
    checks: list[dict[str, Any]] = []

    class TimedManager(TrainManager):
        """JoeyNMT's own loop. The clock stops while it is being scored."""

        def _validate(self, data: Any) -> None:
            if self.stats.steps < job["first_check"]:
                return
            paused = time.perf_counter()
            bleu = predict(data=data, args=greedy, **common)[0]["bleu"]
            checks.append(
                {
                    "steps": self.stats.steps,
                    "seconds": round(paused - self.started, 1),
                    "tokens": self.stats.total_tokens,
                    "greedy_valid_bleu": round(bleu, 2),
                }
            )
            print(checks[-1], flush=True)
            self.stats.is_max_update |= bleu >= job["stop_at_bleu"]
            self.started += time.perf_counter() - paused

    manager = TimedManager(
        rank=0,
        model_dir=args.model_dir,
        seed=args.seed,
        train_args=args.train,
        dev_args=greedy,
        **common,
    )
    manager.started = time.perf_counter()
    manager.train_and_validate(train_data, valid_data)

    decoding_seconds = {}
    for batch_size in job["decoding_batch_sizes"]:
        started = time.perf_counter()
        predict(data=test_data, args=args.test._replace(batch_size=batch_size), **common)
        decoding_seconds[batch_size] = round(time.perf_counter() - started, 2)
    weights = sum(weight.numel() for weight in model.parameters())
    return {"weights": weights, "checks": checks, "decoding_seconds": decoding_seconds}


if __name__ == "__main__":
    job_file, result_file = map(Path, sys.argv[1:])
    outcome = main(json.loads(job_file.read_text(encoding="utf-8")))
    result_file.write_text(json.dumps(outcome), encoding="utf-8")
