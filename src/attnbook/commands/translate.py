"""Translate each TEXT, or each line of standard input."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Iterable, Iterator
from typing import cast

from tqdm import tqdm

from attnbook.data.text import (
    Decoder,
    lines_by_block,
    require_short,
    with_line_feeds,
    with_short_lines,
)
from attnbook.devices import allow_onednn
from attnbook.translator import load

BATCH_LINES = 1000  # translated together, and then written
PATIENCE = 3  # seconds before a job shows its progress

logger = logging.getLogger(__name__)

BEAM_SIZE, LENGTH_PENALTY = 5, 1.0


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        default="transformer",
        metavar="NAME|DIR",
        help="transformer (the default), bahdanau, or a folder that train wrote",
    )
    parser.add_argument("--beam-size", type=int, default=BEAM_SIZE, help="1 is greedy (default: 5)")
    parser.add_argument(
        "--length-penalty",
        type=float,
        default=LENGTH_PENALTY,
        help="more favours longer output (default: 1)",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "--no-split", dest="split", action="store_false", help="translate each line whole"
    )
    parser.add_argument("--exact", action="store_true", help="keep prefixes that fall far behind")
    parser.add_argument("text", nargs="*", metavar="TEXT")


def piped_batches() -> Iterator[list[str]]:
    """Whatever lines have arrived: one, from someone who waits for it, or many, from a file."""
    decoder, stream = Decoder("the input"), cast(io.BufferedReader, sys.stdin.buffer)
    blocks = with_short_lines(with_line_feeds(decoder.blocks(stream.read1)), decoder.name)
    for lines in lines_by_block(blocks):
        if decoder.doubt:
            logger.warning("%s", decoder.doubt)
            decoder.doubt = ""
        for start in range(0, len(lines), BATCH_LINES):
            yield lines[start : start + BATCH_LINES]


def batches(text: list[str]) -> Iterable[list[str]]:
    for number, argument in enumerate(text, 1):
        require_short(len(argument), f"TEXT {number}")
    if text:
        return [text]
    return ([line] for line in sys.stdin) if sys.stdin.isatty() else piped_batches()


def run(options: argparse.Namespace) -> None:
    allow_onednn()
    inputs, done = batches(options.text), 0
    translator = load(options.model, device=options.device)
    settings = options.beam_size, options.length_penalty, options.split, options.exact
    # On a terminal, the translations show the progress themselves.
    hidden = sys.stdout.isatty() or bool(os.environ.get("TQDM_DISABLE"))
    with tqdm(unit=" lines", delay=PATIENCE, disable=hidden) as progress:
        for lines in inputs:
            translations = translator._translate(list(enumerate(lines, done + 1)), *settings)
            print(*translations, sep="\n", flush=True)
            done += len(lines)
            progress.update(len(lines))
