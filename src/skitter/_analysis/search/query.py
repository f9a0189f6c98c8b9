"""What a user typed, as FTS5 expressions. Only words reach those, so nothing typed is ever syntax."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import filterfalse, groupby, pairwise

from skitter._analysis.search.forms import regular
from skitter._analysis.search.words import BREAK, LETTER, UNSPACED, WORD, fold
from skitter._model.errors import UsageError

LONGEST_QUERY = 1000

_QUOTED = re.compile('["“”„＂]([^"“”„＂]*)["“”„＂]')
# The parts of os.path.join or max_pages must stand together.
_NAME = re.compile(f"{LETTER}+(?:[._]+{LETTER}+)*")
_DOT = re.compile(r"\.(?![\d.])")
# A page need not have these, unless they are quoted or are the whole query.
_STOP_WORDS = re.compile(
    "an?|about|and|are|as|at|be|by|can|could|did|do|does|for|from|how|i|if|in|is|it|me|my|of|on|or|s|should"
    "|that|the|there|this|to|was|we|what|when|where|which|who|why|will|with|would|you|your"
)
# The length of the longest usual word in Chinese or Japanese, in characters.
_LONGEST_WORD = 3


@dataclass(frozen=True)
class Query:
    # In the order typed.
    words: list[str]
    # A hit has each of these: one word, or several in a row.
    terms: list[str]
    # If no page has, a hit has each of these, in which names are taken apart, and most of each run.
    needed: list[str]
    # Text without spaces that may be several words, as its overlapping pairs of characters.
    runs: list[list[str]]


def parse_query(text: str) -> Query:
    if len(text) > LONGEST_QUERY:
        raise UsageError(
            f"the query has {len(text):,} characters, and the limit is {LONGEST_QUERY:,}",
            "search for its most telling words",
        )
    if not text.strip():
        raise UsageError("the query is empty", "give the words to search for")
    parts = _QUOTED.split(text)
    phrases = [phrase for part in parts[1::2] if (phrase := _phrase(part))]
    needed, pairs, runs = [*phrases], [], []
    stop_words: list[str] = []
    for is_unspaced, names in _groups(" ".join(parts[::2])):
        if not is_unspaced:
            stop_words += filter(_STOP_WORDS.fullmatch, names)
            needed += filterfalse(_STOP_WORDS.fullmatch, names)
        elif len(names) <= _LONGEST_WORD:
            needed.append(" ".join(names))
        else:
            runs.append([phrase_of(pair) for pair in pairwise(names)])
            pairs += runs[-1]
    needed = needed if needed or runs else stop_words
    # A page on pathlib.Path.read_text may never write it in full. Numbers such as 3.11 stay whole.
    apart = [part for term in needed for part in _DOT.split(term)]
    return Query(_phrase(text).split(), [*_phrases(needed), *dict.fromkeys(pairs)], _phrases(apart), runs)


def _phrases(terms: list[str]) -> list[str]:
    return [*dict.fromkeys(phrase_of(WORD.findall(term)) for term in terms)]


def phrase_of(words: Iterable[str]) -> str:
    return f'"{regular(" ".join(words))}"'


def _phrase(text: str) -> str:
    return " ".join(WORD.findall(fold(text))).strip(f" {BREAK}")


def _groups(text: str) -> Iterator[tuple[bool, list[str]]]:
    for chunk in text.split():
        for piece in fold(chunk).split(BREAK):
            names = _NAME.findall(piece)
            for is_unspaced, group in groupby(names, lambda name: bool(UNSPACED.match(name))):
                yield is_unspaced, list(group)
