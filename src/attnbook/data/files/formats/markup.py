"""The rows of a TMX translation memory. Other markup is refused, and never taken for text."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from attnbook.data.files.rows import Record, Table, table_of_records
from attnbook.data.files.unpacking import Text, require_within_limits
from attnbook.errors import AttnbookError, require

KINDS = {  # by the tags that open them
    "TMX": "tmx",
    "XLIFF": "xliff",
    "SGM": "srcset|refset|tstset|mteval|doc|seg",
    "HTML": "!doctype html|html|head|body|table",
}
# A sentence may start with one of these, or with a token such as <unk>. So may a table's cells.
INLINE = r"(?:a|b|br|div|em|font|g|i|img|mark|p|ph|ruby|s|small|span|strong|su[bp]|u|unk|x)\b"
MARKUP_LINE = re.compile(
    rf"""<[?!]\w | <!--(?!.*-->.) | <(?:div|p)\b[^<>]*>$
    | <(?!{INLINE})[a-z][\w:.-]*(?=[\s/>]|$)       # any other tag,
      (?!.*>\ *(?:\t|[,;|]+\ *"?<))                # not in a table of such cells,
      (?:.*>$ | [^>]*$ | .*</[\w:.-]+>\ *<)        # and with no text outside of tags""",
    re.IGNORECASE | re.VERBOSE,
)
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
PLAIN_TMX = re.compile(r"""(<\?.*?\?>|<!--.*?-->|<!DOCTYPE([\w ]|"[^"]*"|'[^']*')*>|\s)*+<tmx""")
FORMATTING = {"bpt": "", "ept": "", "it": "", "ut": "", "ph": " "}  # the original's, not words


def kind_of(text: Text) -> str | None:
    tagged = [bool(MARKUP_LINE.match(line)) for line in text.sample]
    if not (any(tagged[:1]) or 2 * sum(tagged) > len(tagged)):
        return None
    start = " ".join(text.sample)
    return next(
        (kind for kind, tags in KINDS.items() if re.search(rf"(?i)<({tags})[\s>]", start)), "XML"
    )


def refuse_markup(text: Text) -> None:
    kind = kind_of(text)
    require(
        kind is None,
        f"{text.path} is {kind} markup, and not plain sentences; give one TMX file, a table, "
        "or two files with a sentence on each line and no tags around it",
    )


def words_of(element: Element) -> str:
    parts = [element.text or ""]
    for child in element:
        parts += [FORMATTING.get(child.tag.rpartition("}")[2], words_of(child)), child.tail or ""]
    return re.sub(r"[ \t\r\n]+", " ", "".join(parts))


def record_of(unit: Element, source_language: str) -> Record:
    """The unit's text by language, with the source's first."""
    record = {
        variant.get(XML_LANG, variant.get("lang", "")).lower(): words_of(segment)
        for variant in unit.iterfind("{*}tuv")
        for segment in variant.iterfind("{*}seg")
    }
    order = sorted(record, key=lambda language: not language.startswith(source_language))
    return {language: record[language] for language in order}


def tmx_records(text: Text) -> Iterator[tuple[int, Record]]:
    parser: Any = XMLPullParser()
    number, unfinished, source_language = 0, 0, ""
    try:
        for index, block in enumerate(text.blocks()):
            parser.feed(block if index else block.lstrip())
            unfinished += len(block)
            for _, element in parser.read_events():
                if (name := element.tag.rpartition("}")[2]) == "header":
                    source_language = element.get("srclang", "").lower()
                elif name == "tu":
                    number, unfinished = number + 1, 0
                    yield number, record_of(element, source_language)
                    element.clear()
            require_within_limits(text.path, line=number + 1, length=unfinished, unit="unit")
        parser.close()
    except (ParseError, UnicodeError, RecursionError) as error:
        raise AttnbookError(f"{text.path} is damaged, or is not valid TMX: {error}") from error


def tmx_table(text: Text) -> Table:
    require(  # what a file declares for itself can multiply its size without bound
        PLAIN_TMX.match(next(text.blocks()).replace("\n", " ")),
        f"{text.path} has entities or other text above <tmx>; remove them",
    )
    table = table_of_records(text, "TMX", "unit", tmx_records(text))
    require(table.width > 1, f"{text.path} is TMX, but has no units in two languages")
    return table
