"""Elements of an XML body of any size, as dicts. No entity is ever fetched or expanded."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from skitter._extract.xml_reader import DeclaredEntityError, Handlers, MalformedXmlError, XmlReader
from skitter._model.errors import StreamError
from skitter._stream.formats.framing import MAX_DEPTH, too_deep, too_large

_BLANK = " \t\r\n"
# Each level of mixed content repeats the text of those inside it.
_MOST_REPEATS = 4


class Elements:
    """`path` is a name, or the last few names joined by /. With none, the root's children are the records."""

    def __init__(self, limit: int, path: str | None) -> None:
        self._limit = limit
        self._path = path.strip("/").split("/") if path else None
        self._around: list[str] = []
        # Each open element of the record: its fields, and where in `_texts` its own text begins.
        self._building: list[tuple[dict[str, Any], int]] = []
        # Their text so far. A child that has ended leaves its own as one list.
        self._texts: list[Any] = []
        self._repeated = 0
        self._done: list[dict[str, Any]] = []
        self._blank_lines = 0
        # Where the open record began.
        self._began: int | None = None
        self._reader = XmlReader(Handlers(self._start, self._end, self._texts.append), streaming=True)

    def feed(self, data: bytes, last: bool = False) -> Iterator[dict[str, Any]]:
        if not self._reader.fed:
            rest = data.lstrip()
            self._blank_lines += data.count(b"\n", 0, len(data) - len(rest))
            data = rest
        fault = None
        try:
            self._reader.feed(data, last)
            self._check_size(self._reader.fed)
        except MalformedXmlError as error:
            place = f"line {error.line + self._blank_lines:,}, column {error.column:,}"
            fault = StreamError(f"malformed XML on {place} ({error})")
        except DeclaredEntityError as error:
            name = str(error)[:50]
            fault = StreamError(
                f"the XML declares the entity {name!r}, and declared entities are never expanded"
            )
        except (ValueError, LookupError):
            fault = StreamError("the XML's encoding is not UTF-8, UTF-16 or one of a byte a character")
        except StreamError as error:
            fault = error
        if not self._building:
            self._texts.clear()
        done, self._done = self._done, []
        yield from done
        if fault:
            raise fault

    def _check_size(self, position: int) -> None:
        began = self._reader.position if self._began is None else self._began
        if position - began > self._limit:
            raise too_large(self._limit)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if not self._building:
            if not self._is_record(name):
                self._around.append(name)
                if len(self._around) > MAX_DEPTH:
                    raise too_deep()
                return
            self._began, self._repeated = self._reader.position, 0
            self._texts.clear()
        # Repeats become lists, so an element can make two levels.
        elif len(self._building) >= MAX_DEPTH // 2:
            raise StreamError(f"a record has elements nested more than {MAX_DEPTH // 2} deep")
        fields = {f"@{key}": value for key, value in attributes.items()} if attributes else {}
        self._building.append((fields, len(self._texts)))

    def _is_record(self, name: str) -> bool:
        if self._path is None:
            return len(self._around) == 1
        if not name.endswith(self._path[-1]):
            return False
        names = [*self._around, name][-len(self._path) :]
        return len(names) == len(self._path) and all(
            wanted in (found, found.rpartition(":")[2])
            for wanted, found in zip(self._path, names, strict=True)
        )

    def _end(self, name: str) -> None:
        building = self._building
        if not building:
            self._around.pop()
            return
        fields, mark = building.pop()
        pieces = self._texts[mark:]
        self._texts[mark:] = (pieces,)
        text = (self._text_among(pieces) if fields else "".join(pieces)).strip(_BLANK)
        if text and (fields or not building):
            fields["#text"] = text
        if not building:
            self._check_size(self._reader.position)
            self._began = None
            self._done.append(fields)
            return
        value, parent = fields or text, building[-1][0]
        if name not in parent:
            parent[name] = value
        elif type(parent[name]) is list:
            parent[name].append(value)
        else:
            parent[name] = [parent[name], value]

    def _text_among(self, pieces: list[Any]) -> str:
        """Where text runs around children, as in `a <i>b</i> c`, theirs stays in its place."""
        if not "".join([piece for piece in pieces if type(piece) is str]).strip(_BLANK):
            return ""
        text = _joined(pieces)
        self._repeated += len(text)
        if self._repeated > _MOST_REPEATS * self._limit:
            raise too_large(self._limit)
        return text


def _joined(pieces: list[Any]) -> str:
    # Joined in place, so that each level above does not walk the same children again.
    pieces[:] = ["".join([piece if type(piece) is str else _joined(piece) for piece in pieces])]
    return str(pieces[0])
