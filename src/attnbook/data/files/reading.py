"""From files to pairs, in a straight line: bytes, rows, columns, pairs."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from attnbook.data.files.account import Account
from attnbook.data.files.columns import choose
from attnbook.data.files.formats import table_of
from attnbook.data.files.formats.aligned import aligned_table
from attnbook.data.files.layout import Layout
from attnbook.data.files.locating import stem_and_label
from attnbook.data.files.options import Options
from attnbook.data.files.rows import SKIPPED, Table
from attnbook.data.files.unpacking import SAMPLE, File
from attnbook.errors import require


def read(files: Sequence[File], options: Options) -> Account:
    if len(files) == 1:
        return pairs_of(table_of(files[0], options), options)
    # Aligned files are the columns, so two are chosen before any is read. A whole name will do.
    numbers = {file.path.name: str(number) for number, file in enumerate(files, 1)}
    source, target = (numbers.get(side or "", side) for side in (options.source, options.target))
    name, labels = " + ".join(str(f.path) for f in files), [stem_and_label(f)[1] for f in files]
    choice = choose(name, labels, [], replace(options, source=source, target=target))
    table = aligned_table(files[choice.source], files[choice.target], options)
    account = pairs_of(table, replace(options, source="1", target="2"))
    account.choice = choice
    return account


def pairs_of(table: Table, options: Options) -> Account:
    account = Account(table)
    rows = account.with_text(table.rows)
    head = list(itertools.islice(rows, SAMPLE))
    layout = Layout(table, head, options)
    for row in itertools.chain(head, rows):
        if reason := layout.why_no_pair(row):
            account.drop(row.number, reason)
        else:
            account.add(row, row.cells[layout.source], row.cells[layout.target])

    reasons = "; ".join(f"{len(lines):,} line(s): {why}" for why, lines in account.dropped.items())
    require(account.pairs, f"{table.name} has no pairs ({reasons or 'it has no text'})")
    for number in range(options.skip_lines or 0) if table.unit in ("line", "row") else ():
        account.drop(number + 1, SKIPPED)
    account.choice = layout.choice
    account.doubts = [decoder.doubt for decoder in table.decoders if decoder.doubt] + layout.doubts
    return account
