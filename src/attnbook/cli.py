"""The `attnbook` command. Results go to stdout; progress, warnings and errors to stderr."""

import argparse
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from attnbook.commands.allocator import keep_freed_memory
from attnbook.errors import AttnbookError

__all__ = ["main"]

# Each has a module in `commands`. Only the one that is asked for is imported, as that takes time.
COMMANDS = {
    "train": "Train a translator or a language model, and save it in a folder.",
    "translate": "Translate each TEXT, or each line of standard input.",
    "generate": "Continue PROMPT with a language model.",
    "evaluate": "Score a model on a corpus's held-out text.",
    "corpus": "Say what is read from a corpus, and what is dropped and why.",
    "lab": "Open JupyterLab on a working copy of the labs, which nothing overwrites.",
    "grade": "Grade filled-in labs. This runs the students' code, and is no sandbox.",
}
RUN_A_MODEL = ("train", "translate", "generate", "evaluate")


class Parser(argparse.ArgumentParser):
    """One-line errors, and no abbreviations, which any new flag could make ambiguous."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n")


def with_hyphens(arguments: Sequence[str]) -> list[str]:
    """Accept --d_model for --d-model. Values, and all that follows "--", stay as they are."""
    result = list(arguments)
    for index, argument in enumerate(result):
        if argument == "--":
            break
        if argument.startswith("--") and " " not in argument.partition("=")[0]:
            flag, equals, value = argument.partition("=")
            result[index] = flag.replace("_", "-") + equals + value
    return result


def make_parser(wanted: Sequence[str]) -> Parser:
    """It lists every command, and knows the flags of those in `wanted`."""
    parser = Parser(prog="attnbook", description="Train, run and score the book's models.")
    commands = parser.add_subparsers(required=True, metavar="{" + ",".join(COMMANDS) + "}")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in wanted:
            module = importlib.import_module(f"attnbook.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
        if name in RUN_A_MODEL:
            command.add_argument(
                "--device", help="cpu, cuda, cuda:N or mps (default: cuda if present)"
            )
    return parser


def is_out_of_memory(error: Exception) -> bool:
    """On a CPU, PyTorch says so with a plain RuntimeError."""
    signs = ("out of memory", "DefaultCPUAllocator", "bad_alloc")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command with `arguments`, by default the process's own, and return its status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = with_hyphens(sys.argv[1:] if arguments is None else arguments)
    options = make_parser(wanted=arguments[:2]).parse_args(arguments)

    logger, handler = logging.getLogger("attnbook"), logging.StreamHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    try:
        options.run(options)
    except BrokenPipeError:  # as in `attnbook translate | head -1`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (AttnbookError, OSError) as error:
        logger.error("attnbook: error: %s", error)
        return 1
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        logger.error("attnbook: error: out of memory; use a smaller batch, beam or model")
        return 1
    except KeyboardInterrupt:
        logger.error("attnbook: interrupted")
        return 130
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
    return 0


def program() -> NoReturn:
    """`main` in a process of its own, which it may therefore tune."""
    keep_freed_memory()
    raise SystemExit(main())
