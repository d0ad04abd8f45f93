"""Text as people type it: several sentences to a line, in capitals, with curly quotes."""

import re

import sentencex

# The splitter knows Mr., Mrs., Dr. and many more, but ends a sentence after these.
TITLE_AT_END = re.compile(r"(?<![\w.])(Ms|Mx|MM?)\.\s*$")
STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


def split_sentences(line: str, language: str) -> list[str]:
    """The sentences, which joined give the line again. An unknown language is taken as English."""
    sentences: list[str] = []
    # Undecodable input reaches Python as lone surrogates, which the splitter refuses.
    for part in sentencex.segment(language, re.sub("[\ud800-\udfff]", "\ufffd", line)):
        if sentences and TITLE_AT_END.search(sentences[-1][-20:]):
            sentences[-1] += part
        else:
            sentences.append(part)
    return sentences


def tidy(sentence: str) -> str:
    """For a model that learned to read lower case, but has seen no capitals or curly quotes."""
    return (sentence.lower() if sentence.isupper() else sentence).translate(STRAIGHT_QUOTES)
