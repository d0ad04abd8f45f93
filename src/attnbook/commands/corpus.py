"""Say what is read from a corpus, and what is dropped and why."""

import argparse
import sys

from attnbook.commands.data_flags import add_data_flags, given_data_flags
from attnbook.data.corpora import open_corpus
from attnbook.data.files.account import clean


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pairs", action="store_true", help="print source<TAB>target")
    add_data_flags(parser, "data")


def run(options: argparse.Namespace) -> None:
    corpus, accounts = open_corpus(**given_data_flags(options))
    report = f"{corpus.report}\n{corpus}".lstrip()
    print(report, file=sys.stderr if options.pairs else sys.stdout)
    if options.pairs:
        in_file_order = [account.pairs for account in accounts]
        for pairs in in_file_order or (corpus.train, corpus.valid, corpus.test):
            sys.stdout.writelines(f"{clean(source)}\t{clean(target)}\n" for source, target in pairs)
