"""A page's JSON-LD, read leniently."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from skitter._model.text import storable

if TYPE_CHECKING:
    from turbohtml import Document

DEEPEST_JSON = 32

# Their authors and dates are not the page's.
_ASIDES = {"Comment", "Review", "Answer", "WebSite", "ImageObject"}
_JSON_WRAPPER = re.compile(r"\A(?:\s|/[/*]|\*/|<!\[CDATA\[|<!--)+")


def read_json_ld(tree: Document) -> list[dict[str, Any]]:
    # Sites wrap the JSON in comments, end it with ";" and leave line breaks in strings.
    decoder = json.JSONDecoder(strict=False)
    found = []
    for script in tree.select('script[type^="application/ld+json" i]'):
        try:
            value = _json_safe(decoder.raw_decode(unwrapped(script.text))[0], DEEPEST_JSON)
        except (ValueError, RecursionError):
            continue
        found += [item for item in listed(value) if isinstance(item, dict)]
    return found


def unwrapped(script: str) -> str:
    return _JSON_WRAPPER.sub("", script)


def things_in(json_ld: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The objects that may describe the page itself."""
    for item in json_ld:
        for thing in (item, *listed(item.get("@graph")), item.get("mainEntity")):
            if isinstance(thing, dict) and _ASIDES.isdisjoint(map(str, listed(thing.get("@type")))):
                yield thing


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _json_safe(value: Any, depth: int) -> Any:
    """`value` with nothing that a JSON or SQL writer would refuse."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, list):
        return [_json_safe(item, depth - 1) for item in value] if depth else None
    if isinstance(value, dict):
        return {storable(key): _json_safe(item, depth - 1) for key, item in value.items()} if depth else None
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, int) and abs(value) >= 2**63:
        return str(value)
    return value
