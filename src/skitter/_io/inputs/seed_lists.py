"""Seeds from a plain list, or from the URL column of a table.

The separator is the one that leaves a column of URLs. csv.Sniffer cannot choose it: it is misled by title
rows, and finds a separator in any plain list of URLs.
"""

from __future__ import annotations

import csv
import os
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from skitter._io.inputs.text_files import check_text, read_batches, tidy
from skitter._model.patterns import compiled

_WHAT = "seed list"
_SEPARATORS = "\t;,|，； "
_SAMPLE = 200
_MAX_CELL_LINES = 100

_FULL_URL = re.compile(r"(?i)https?://(?:[^\s/:@,;|]*:[^\s/@]*@)?[^\s/?#,;|\"]+(?:[/?#]|$)")
_BARE_URL = re.compile(
    r"(?i)(?:(?:[\w-]{1,63}\.){1,20}(?:[^\W\d_]{2,63}|xn--[\w-]+)\.?|localhost|\d+(?:\.\d+){3}|\[[\da-f:]+\])"
    r"(?::\d+)?(?:[/?#]|$)"
)
# From the surest name for the column to the least sure.
_HEADINGS = [
    rf"(?i)\W*(?:{names})\W*"
    for names in (
        r"(?:seed|start|page)?[ _-]?ur[li]s?|seeds?|网址|網址",
        r"links?|href|loc|(?:web)?[ _-]?(?:site|page|address|adresse)s?|homepage|链接|lien|enlace",
        r"[\w ]{0,30}(?:ur[li]|link|website)s?(?:[ _(][\w ]{0,30})?|domains?|host(?:name)?s?|域名",
    )
]
_COMMENT = re.compile(r"#(?![,;|\t])|(?://|;) |```")
_SEP_LINE = re.compile(r'(?i)"?sep=(.)"?[,;\t]*')
# The usual ends of a path. In a query they end nothing.
_WHOLE_PATH = re.compile(r"(?i)[^?]*(?:/|\.(?:html?|php|aspx?|pdf))")
# What an export puts beside a URL, and a URL hardly ever ends in: an HTTP status, a date or another URL.
_EXPORTED_VALUE = re.compile(
    r"(?i)(?:20[0-6]|30[1-8]|4[01]\d|429|50[0-4])(?:\.0)?|\d{4}-\d\d-\d\d[\dTZ:.+-]*|https?://.+"
)
_PART_OF_PATH = re.compile(r"(?i)/|\.[a-z]\w{1,4}$")

_Line = tuple[int, str]


class SeedLine(NamedTuple):
    """A seed as it was written, not yet validated. `text` is empty for a table row with no URL."""

    number: int
    text: str


class _Table(NamedTuple):
    separator: str
    column: int
    width: int
    first_line: int
    heading: list[str]


class _Fit(NamedTuple):
    """What makes one reading of a file better than another, most important first."""

    not_spaces: bool
    named: bool
    urls: int


def check_readable(path: str) -> None:
    check_text(path, _WHAT)


def read_seeds(path: str) -> Iterator[SeedLine]:
    """Every seed in a file, or on standard input for "-"."""
    batches = read_batches(path, _WHAT)
    # A pipe's layout is judged on what has arrived with the first URL, so a slow one is never waited on.
    is_pipe = not os.path.isfile("/dev/stdin" if path == "-" else os.path.expanduser(path))
    head: list[str] = []
    for batch in batches:
        head += batch
        if len(head) > 10 * _SAMPLE or (is_pipe and any(map(_holds_url, batch))):
            break
    sample = list(islice(_content(enumerate(head, 1)), _SAMPLE))
    lines: Iterator[_Line] = enumerate(chain(head, chain.from_iterable(batches)), 1)
    declared = _SEP_LINE.fullmatch(sample[0][1].strip(" ")) if sample else None
    if declared:
        lines = islice(lines, sample.pop(0)[0], None)
    separators = declared[1] if declared else _SEPARATORS
    if tables := [found for each in separators if (found := _find_table(sample, each, bool(declared)))]:
        table = max(tables, key=lambda found: found[0])[1]
        yield from _table_seeds((line for line in lines if line[0] >= table.first_line), table)
    else:
        yield from _list_seeds(lines, after=_heading_line(sample))


def _content(lines: Iterable[_Line]) -> Iterator[_Line]:
    return (line for line in lines if not _is_blank(line[1]))


def _is_blank(line: str) -> bool:
    text = tidy(line).lstrip('"')
    return not text.strip(_SEPARATORS + '"-=:') or _COMMENT.match(text) is not None


def _likeness(cell: str) -> int:
    """2 for a URL, 1 for what may be a bare host name (or a file name), else 0."""
    return 2 if _FULL_URL.match(cell) else 1 if _BARE_URL.match(cell) else 0


def _holds_url(line: str) -> bool:
    return not _is_blank(line) and any(_likeness(tidy(word)) for word in re.split(r"[\s,;|]", line[:4096]))


def _heading_rank(cell: str) -> int:
    """How surely this names a column of URLs; 0 if it does not."""
    matches = (len(cell) < 80 and compiled(names).fullmatch(cell) for names in _HEADINGS)
    return next((len(_HEADINGS) - index for index, match in enumerate(matches) if match), 0)


def _heading_line(sample: list[_Line]) -> int:
    """The line of the heading above a plain list, or of a table with no rows; else 0."""
    found = 0
    for number, line in sample:
        if _holds_url(line):
            break
        cells = map(tidy, re.split(r"[\t;,|]", line[:4096]))
        # A phrase that only mentions a URL is a bad line, to be reported.
        if any(_heading_rank(cell) and len(cell.split()) <= 2 for cell in cells):
            found = number
    return found


def _list_seeds(lines: Iterable[_Line], after: int) -> Iterator[SeedLine]:
    for number, line in lines:
        if number <= after:
            continue
        if line.startswith("http") and line.isascii() and line.isprintable() and " " not in line:
            yield SeedLine(number, line)
        elif not _is_blank(line):
            text = _uncommented(tidy(line))
            words = [tidy(word.rstrip(",;")) for word in text.split()]
            for seed in words if len(words) > 1 and all(map(_FULL_URL.match, words)) else [text]:
                yield SeedLine(number, seed)


def _uncommented(text: str) -> str:
    return tidy(re.split(r"\s#", text, maxsplit=1)[0]) if "#" in text else text


def _find_table(sample: list[_Line], separator: str, declared: bool) -> tuple[_Fit, _Table] | None:
    """The table that this separator gives, if any, with how well it fits."""
    rows = list(_rows(iter(sample), separator))
    scores: Counter[int] = Counter()
    for _, cells in rows:
        if len(cells) > 1:
            scores += Counter({at: _likeness(tidy(cell)) for at, cell in enumerate(cells[:500])})
    whole = sum(len(cells) == 1 and _likeness(tidy(cells[0])) > 0 for _, cells in rows)
    if not scores or (whole and separator == " "):
        return None
    if table := _named_table(rows, scores, separator):
        return _Fit(separator != " ", True, scores[table.column]), table

    column = scores.most_common(1)[0][0]
    data = [row for row in rows if _likeness(_cell(row[1], column))]
    width = Counter(len(cells) for _, cells in data).most_common(1)[0][0]
    if width < 2 or whole > len(data) // 4:
        return None
    before = [row for row in rows if row[0] < data[0][0]]
    heading = before[-1][1] if before and len(before[-1][1]) == width and separator != " " else []
    lines = dict(sample)
    splits = any(_splits(lines[number], cells, separator) for number, cells in data)
    if not (declared or heading or splits or _is_export([cells for _, cells in data], separator)):
        return None
    # Rows above the first URL are titles and headings, unless they look like a mistyped URL.
    mistyped = (number for number, cells in before if re.search(r":/|//", _cell(cells, column)))
    table = _Table(separator, column, width, next(mistyped, data[0][0]), heading)
    return _Fit(separator != " ", False, scores[column]), table


def _named_table(rows: list[tuple[int, list[str]]], scores: Counter[int], separator: str) -> _Table | None:
    """The table under a heading that names its URL column. Title rows above it may hold a URL too."""
    with_url = [any(_likeness(tidy(cell)) for cell in cells[:500]) for _, cells in rows]
    found = None
    for index, (number, cells) in enumerate(rows[:20]):
        if with_url[index] and found:
            break
        above, below = sum(with_url[:index]), sum(with_url[index:])
        if with_url[index] or len(cells) < 2 or above > 2 or above >= below:
            continue
        rank, _, column = max((_heading_rank(_cell(cells, at)), score, -at) for at, score in scores.items())
        if rank and (separator != " " or len(cells) == len(rows[index + 1][1])):
            found = _Table(separator, -column, len(cells), number + 1, cells)
    return found


def _splits(line: str, cells: list[str], separator: str) -> bool:
    """Whether a row is plainly several cells, and not one URL with the separator in it."""
    if len(cells) < 2:
        return False
    line, first = _uncommented(line.strip(" ")), tidy(cells[0])
    if separator == " ":
        return not _likeness(first) or "  " in line
    if separator == "\t" or line.startswith('"') or not _likeness(line):
        return True
    return " " in line or not cells[-1] or (_WHOLE_PATH.fullmatch(first) is not None and "=" not in cells[1])


def _is_export(rows: list[list[str]], separator: str) -> bool:
    """Whether lines that could each be one URL are a table: several sites, one shape, and values after the URL."""
    sites = {cells[0].split("//")[-1].split("/")[0] for cells in rows}
    if len(sites) < 3 or any(
        len(cells) != len(rows[0]) or len(cells) < 2 or "=" in cells[1] for cells in rows
    ):
        return False
    if separator == " ":
        # A valid URL has no space, but a pasted one may, as in /annual report.pdf.
        return not all(_PART_OF_PATH.search(cells[-1]) and not _FULL_URL.match(cells[-1]) for cells in rows)
    return 2 * sum(any(map(_EXPORTED_VALUE.fullmatch, cells[1:])) for cells in rows) > len(rows)


def _cell(cells: list[str], column: int) -> str:
    return tidy(cells[column]) if column < len(cells) else ""


def _table_seeds(lines: Iterator[_Line], table: _Table) -> Iterator[SeedLine]:
    for number, cells in _rows(lines, table.separator):
        if cells == table.heading:
            continue
        text = _cell(cells, table.column)
        if len(cells) != table.width:
            if not _FULL_URL.match(text):
                # A missing cell, or a separator that was not quoted, has moved the URL.
                moved = max(map(tidy, cells), key=_likeness)
                text = moved if _likeness(moved) > _likeness(text) else text or tidy(cells[0])
            elif table.heading and table.column == table.width - 1:
                text = tidy(table.separator.join(cells[table.column :]).rstrip(table.separator))
        values = [] if table.heading else list(filter(None, map(tidy, cells)))
        if values and all(_likeness(value) == _likeness(text) > 0 for value in values):
            yield from (SeedLine(number, _uncommented(value)) for value in values)
        else:
            yield SeedLine(number, _uncommented(text))


def _rows(lines: Iterator[_Line], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Rows with the line that each starts on. A quote that is never closed spoils only its own line."""
    ahead: deque[_Line] = deque()
    while line := ahead.popleft() if ahead else next(lines, None):
        number, text = line
        if _is_blank(text):
            continue
        if separator == " ":
            text = _uncommented(text.strip())
        if '"' not in text:
            yield number, text.split(None if separator == " " else separator)
            continue
        cells = _parse(text + "\n", separator, strict=False)
        if cells and cells[-1].endswith("\n"):
            cells, joined = None, text
            for index in range(_MAX_CELL_LINES):
                ahead.extend(islice(lines, index == len(ahead)))
                if index == len(ahead):
                    break
                joined += "\n" + ahead[index][1]
                if '"' in ahead[index][1] and (cells := _parse(joined, separator, strict=True)):
                    ahead = deque(islice(ahead, index + 1, None))
                    break
        yield number, cells or text.replace('"', "").split(separator)


def _parse(text: str, separator: str, strict: bool) -> list[str] | None:
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=strict))
    except (csv.Error, ValueError):
        return None
