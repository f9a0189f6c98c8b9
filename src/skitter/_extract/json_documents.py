"""The JSON in a response: its whole body, or what the scripts of a page hold."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from skitter._extract.json_ld import unwrapped
from skitter._model.urls import resolve

if TYPE_CHECKING:
    from turbohtml import Element

SELECTOR_FAULT = "selectors: "
# Sites leave line breaks in strings, and Python's servers write NaN.
_decode = json.JSONDecoder(strict=False, parse_constant=lambda _: None).raw_decode
_GAP = re.compile(r"[\s\x1e\ufeff]*")
# What servers put before JSON, so that another site cannot load it as a script.
HIJACK_GUARD = re.compile(r"\A\ufeff?\s*(?:\)\]\}'?,?|for ?\(;;\);|while ?\(1\);|\{\} ?&&)?")
_CODE = re.compile(r"(?:module|.*(?:java|ecma)script.*)?")
_VALUE_IN_CODE = re.compile(
    r"""=(?<![=!<>]=)\s*+(?=(?:\[\s*+|(?!))*+\{\s*+")"""
    r"""|JSON\.parse\(\s*+(?P<text>"(?:[^"\\\n]|\\.|(?!))*+"|'(?:[^'\\\n]|\\.|(?!))*+'|`(?:[^`\\]|\\.|(?!))*+`)""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,5})\}|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "\n": ""}
# Each failure costs a pass over the script, to count its lines.
_MOST_FAILURES = 200


class JsonDocument(NamedTuple):
    value: Any
    is_json_ld: bool = False
    # For an answer that the browser captured: where it came from.
    url: str | None = None


class Script(NamedTuple):
    element: Element
    documents: list[JsonDocument]


class Readable:
    """A response as selectors see it. Only HTML has a `tree`. Its JSON is read when first asked for."""

    def __init__(
        self,
        tree: Any,
        base: str,
        media_type: str = "text/html",
        body: bytes = b"",
        charset: str | None = None,
    ) -> None:
        self.tree = tree
        self.base = base
        self.charset = charset
        # What went wrong without failing the page, each said once.
        self.faults: dict[str, None] = {}
        # About the first script that claims to be JSON and is not. It may be one that nobody wants.
        self.script_damage: str | None = None
        self.is_body_damaged = False
        self._media_type = media_type
        self._body = body

    @property
    def fault(self) -> str | None:
        return f"{SELECTOR_FAULT}{'; '.join(self.faults)}"[:500] if self.faults else None

    @cached_property
    def scripts(self) -> list[Script]:
        found = (Script(each, self._in_script(each)) for each in self.tree.select("script"))
        return [script for script in found if script.documents]

    @cached_property
    def documents(self) -> list[JsonDocument]:
        if self.tree is not None:
            return [document for script in self.scripts for document in script.documents]
        if not may_be_json(self._media_type):
            return []
        from skitter._extract.charsets import decode_text

        text = HIJACK_GUARD.sub("", decode_text(self._body, self.charset))
        says_json = "json" in self._media_type
        if not says_json and not text.lstrip().startswith(("{", "[")):
            return []
        values, fault = _values_in_text(text)
        if fault and (says_json or len(values) > 1):
            self.faults[f"the JSON is damaged: {fault}"] = None
            self.is_body_damaged = True
        elif fault:
            return []
        return [JsonDocument(value) for value in values]

    def documents_in(self, elements: list[Any]) -> list[list[JsonDocument]]:
        """For each element, its own JSON. One that has none gets the JSON that is in none of them."""
        own: dict[Any, list[JsonDocument]] = {element: [] for element in elements}
        shared: list[JsonDocument] = []
        for script, documents in self.scripts if elements else ():
            owners = [own[node] for node in (script, *script.ancestors) if node in own]
            for found in owners or [shared]:
                found += documents
        return [own[element] or shared for element in elements]

    def _in_script(self, script: Element) -> list[JsonDocument]:
        kind = (script.attr("type") or "").partition(";")[0].strip().lower()
        if _CODE.fullmatch(kind):
            return [JsonDocument(value) for value in _values_in_code(script.text)]
        text = unwrapped(script.text)
        if "json" not in kind and not text.startswith(("{", "[")):
            return []
        try:
            value = _decode(text)[0]
        except (ValueError, RecursionError) as error:
            if "json" in kind and text:
                self.script_damage = self.script_damage or f"the JSON in a script is damaged: {error}"
            return []
        if script.attr("id") == "__NUXT_DATA__" or script.attr("data-nuxt-data") is not None:
            with suppress(LookupError, TypeError, ValueError, RecursionError):
                value = _from_nuxt(value)
        source = script.attr("data-captured-from")
        return [JsonDocument(value, kind == "application/ld+json", source and resolve(self.base, source))]


def may_be_json(media_type: str) -> bool:
    return "json" in media_type or media_type in ("text/plain", "text/javascript", "application/javascript")


def _values_in_text(text: str) -> tuple[list[Any], str | None]:
    """One value, or several as in JSON Lines; and what ended them early."""
    values, position = [], 0
    try:
        while (gap := _GAP.match(text, position)) and gap.end() < len(text):
            value, position = _decode(text, gap.end())
            values.append(value)
    except ValueError as error:
        return values, str(error)
    except RecursionError:
        return values, "it is nested too deeply"
    return values, None


def _values_in_code(code: str) -> Iterator[Any]:
    """What is assigned or given to `JSON.parse`, where that is real JSON."""
    position = failures = 0
    while failures < _MOST_FAILURES and (found := _VALUE_IN_CODE.search(code, position)):
        position = found.end()
        try:
            if found["text"]:
                value = _decode(_unquoted(found["text"]).lstrip())[0]
            else:
                value, position = _decode(code, position)
        except (ValueError, RecursionError):
            failures += 1
        else:
            if value and isinstance(value, dict | list):
                yield value


def _unquoted(literal: str) -> str:
    """The value of a JavaScript string."""

    def character(escape: re.Match[str]) -> str:
        digits = escape[1] or escape[2] or escape[3]
        return chr(int(digits, 16)) if digits else _ESCAPED.get(escape[4], escape[4])

    # The round trip joins the halves of surrogate pairs.
    return _ESCAPE.sub(character, literal[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _from_nuxt(table: list[Any]) -> Any:
    """Nuxt 3 writes its data with devalue: as one list, in which containers hold the indexes of their values."""
    made: dict[int, Any] = {}

    def value_at(index: int) -> Any:
        # Below zero are undefined, NaN and their like. A value that holds itself gets null there.
        if index >= 0 and index not in made:
            made[index] = None
            made[index] = built(table[index])
        return made.get(index)

    def built(entry: Any) -> Any:
        if isinstance(entry, dict):
            return {key: value_at(index) for key, index in entry.items()}
        if not isinstance(entry, list):
            return entry
        if not entry or not isinstance(entry[0], str):
            return [*map(value_at, entry)]
        kind, *parts = entry
        if kind in ("Date", "RegExp", "Object", "BigInt"):
            return int(parts[0]) if kind == "BigInt" else parts[0]
        if kind in ("Map", "null"):
            keys = map(value_at, parts[::2]) if kind == "Map" else parts[::2]
            return dict(zip(map(str, keys), map(value_at, parts[1::2]), strict=True))
        # Any other is one of Vue's wrappers, such as Ref.
        return [*map(value_at, parts)] if kind == "Set" else value_at(parts[0])

    return value_at(0)
