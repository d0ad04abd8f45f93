"""Translate each TEXT, or each line of standard input."""

import argparse
import logging
import sys
from collections.abc import Iterator

from attnbook.data.text import Decoder, lines_of, with_line_feeds
from attnbook.translator import load

logger = logging.getLogger(__name__)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        default="transformer",
        metavar="NAME|DIR",
        help="transformer (the default), bahdanau, or a folder that train wrote",
    )
    parser.add_argument("--beam-size", type=int, default=5, help="1 is greedy (default: 5)")
    parser.add_argument(
        "--length-penalty", type=float, default=1.0, help="more favours longer output (default: 1)"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("text", nargs="*", metavar="TEXT")


def piped_lines() -> list[str]:
    decoder = Decoder("the input")
    lines = list(lines_of(with_line_feeds(decoder.blocks(sys.stdin.buffer.read))))
    if decoder.doubt:
        logger.warning("%s", decoder.doubt)
    return lines


def input_blocks(text: list[str]) -> Iterator[list[str]]:
    """Someone typing gets an answer after each line. A pipe is read whole, to fill batches."""
    if text:
        yield text
    elif sys.stdin.isatty():
        yield from ([line] for line in sys.stdin)
    else:
        yield piped_lines()


def run(options: argparse.Namespace) -> None:
    translator = load(options.model, device=options.device)
    for lines in input_blocks(options.text):
        for translation in translator.translate(lines, options.beam_size, options.length_penalty):
            print(translation)
        sys.stdout.flush()
