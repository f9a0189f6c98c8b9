"""llms.txt, as llmstxt.org proposes it, and llms-full.txt. The rows come in order, from `_analysis/llms.py`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import quote

from skitter._io.outputs.sinks import finish, sink_for
from skitter._model.delivery import Bookmark, Destination, Record, Row
from skitter._model.text import printable

_MARKUP = re.compile(r"[\\`*<]|(?<![^\W_])_|_(?![^\W_])|~(?=~)|&(?=#?\w+;)|^[#>+-]|#$")
# The proposal's own parser ends a name at any bracket, escaped or not.
_BRACKETS = str.maketrans("[]", "()")
_LONGEST = 300


class Llms:
    def __init__(self, destination: Destination, is_full: bool) -> None:
        self._sink = sink_for(destination, "llms")
        self._is_full = is_full
        self._section: str | None = None

    def open(self, bookmark: Bookmark | None) -> bool:
        self._section = None
        return self._sink.open(None)

    def write(self, records: Sequence[Record]) -> Bookmark:
        text = "".join(self._entry(record.row) for record in records)
        if self._sink.terminal:
            text = "\n".join(printable(line.expandtabs()) for line in text.split("\n"))
        self._sink.append(text.encode(errors="replace"))
        return {}

    def close(self) -> None:
        finish(self._sink, b"")

    def _entry(self, row: Row) -> str:
        text = ""
        if self._section is None:
            text = f"# {_line(row['site'])}\n" + (f"\n> {_line(row['summary'])}\n" if row["summary"] else "")
        if "url" not in row:
            return text
        is_new, self._section = row["section"] != self._section, row["section"]
        title, url = _line(row["title"]), quote(row["url"], "%/:?#@!$&'*+,;=~[]")
        if self._is_full:
            return f"{text}\n---\n\n# {title}\n\nSource: {url}\n\n{row['markdown']}".rstrip("\n") + "\n"
        if is_new:
            text += f"\n## {_line(row['section'])}\n\n"
        note = f": {_line(row['description'])}" if row["description"] else ""
        return f"{text}- [{title}]({url}){note}\n"


def _line(text: str) -> str:
    """Crawled text as one line with no markup."""
    text = printable(" ".join(text.split()))
    if len(text) > _LONGEST:
        text = text[:_LONGEST].rstrip() + "…"
    return _MARKUP.sub(r"\\\g<0>", text.translate(_BRACKETS))
