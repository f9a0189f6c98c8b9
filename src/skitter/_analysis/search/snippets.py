"""The passage of a page that shows why it matched."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import pairwise

from skitter._analysis.search.forms import WORD_OF
from skitter._analysis.search.words import LETTER, Stemmer, fold

_LENGTH = 200
_LEAD = 50


def snippets_of(words: Sequence[str], texts: Iterable[str]) -> list[str]:
    """For each text, the passage with these folded words in a row, or else with the most of them."""
    with closing(Stemmer()) as stemmer:
        words = [WORD_OF.get(word, word) for word in words]
        stemmer.learn([*words, *WORD_OF.values()])
        return [_passage(text, _match_in(text, words, stemmer)) for text in texts]


def _match_in(text: str, words: Sequence[str], stemmer: Stemmer) -> int:
    folded, stems = fold(text), stemmer.stems
    wanted = [stems[word] for word in words]
    # The forms of a word differ from its stem in at most the stem's last two letters.
    starts = {stem[: max(2, len(stem) - 2)] for stem in wanted}
    starts.update(form for form, word in WORD_OF.items() if stems[word] in wanted)
    pattern = f"(?<!{LETTER})(?:{'|'.join(sorted(starts))}){LETTER}*"
    found = [(m.start(), WORD_OF.get(m[0], m[0]), m.end()) for m in re.finditer(pattern, folded)]
    stemmer.learn(word for _, word, _ in found)
    places = [(at, stems[word], end) for at, word, end in found if stems[word] in wanted]
    at = _in_a_row(folded, places, wanted)
    return _unfolded(text, folded, _densest(places) if at is None else at)


def _in_a_row(folded: str, places: list[tuple[int, str, int]], wanted: list[str]) -> int | None:
    stems, letter = [stem for _, stem, _ in places], re.compile(LETTER)
    for first, stem in enumerate(stems):
        if stem == wanted[0] and stems[first : first + len(wanted)] == wanted:
            gaps = pairwise(places[first : first + len(wanted)])
            if not any(letter.search(folded, before[2], after[0]) for before, after in gaps):
                return places[first][0]
    return None


def _densest(places: list[tuple[int, str, int]]) -> int:
    """Where a passage starts that has the most words. Those that the page uses least count most."""
    uses = Counter(stem for _, stem, _ in places)
    inside: Counter[str] = Counter()
    best, best_at, weight, end = 0, 0, 0, 0
    weights = {stem: 1000 // count + 100 for stem, count in uses.items()}
    for at, stem, _ in places:
        while end < len(places) and places[end][0] < at + _LENGTH - _LEAD:
            entering = places[end][1]
            weight += 0 if inside[entering] else weights[entering]
            inside[entering] += 1
            end += 1
        if weight > best:
            best, best_at = weight, at
        inside[stem] -= 1
        weight -= 0 if inside[stem] else weights[stem]
    return best_at


def _unfolded(text: str, folded: str, at: int) -> int:
    """The place in the text that became this place in its folded form."""
    number, column = folded.count("\n", 0, at), at - folded.rfind("\n", 0, at) - 1
    *before, rest = text.split("\n", number)
    line = rest.partition("\n")[0]
    low, high = 0, len(line)
    while high - low > 1:
        middle = (low + high) // 2
        if (size := len(fold(line[low:middle]))) <= column:
            low, column = middle, column - size
        else:
            high = middle
    return sum(map(len, before)) + number + low


def _passage(text: str, at: int) -> str:
    start = max(0, at - _LEAD)
    if start and (line := text.rfind("\n", start, at)) >= 0:
        start, opening = line + 1, ""
    else:
        start, opening = (start and text.find(" ", start, at) + 1) or start, "…" * bool(start)
    end = start + 10 * _LENGTH
    passage = " ".join(text[start:end].split())
    if len(passage) <= _LENGTH and end >= len(text):
        return opening + passage
    space = passage.rfind(" ", _LENGTH - 20, _LENGTH + 1)
    return f"{opening}{passage[: space if space > 0 else _LENGTH]}…"
