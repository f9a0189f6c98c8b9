"""Skitter's own parameters in an `-o` argument: `rows`, `sync`, and a file's `table`."""

from __future__ import annotations

import re
from typing import NamedTuple

from skitter._model.errors import UsageError
from skitter._model.fields import PAGE_KINDS
from skitter._model.wording import nearest

_SWITCH = {"true": True, "false": False}
_VALUES = {"rows": PAGE_KINDS, "sync": tuple(_SWITCH)}
_START = re.compile(r"\?(?=(?:table|rows|sync)=)")
_BETWEEN = re.compile(r"[?&](?=(?:table|rows|sync)=)")


class Options(NamedTuple):
    # Without these parameters.
    target: str
    rows: str | None = None
    sync: bool | None = None
    table: str | None = None


def file_options(target: str) -> Options:
    """Any other ? is part of the file's name."""
    path, *query = _START.split(target, maxsplit=1)
    return _read(path, _BETWEEN.split(query[0]) if query else [])


def url_options(url: str, is_shared_query: bool) -> Options:
    """The other parameters stay as they were written. In a shared query, `rows=10` is the receiver's own."""
    address, _, query = url.partition("?")
    ours: list[str] = []
    others: list[str] = []
    for pair in query.split("&"):
        name, _, value = pair.partition("=")
        is_ours = name in _VALUES and (not is_shared_query or nearest(value.lower(), _VALUES[name]))
        (ours if is_ours else others).append(pair)
    return _read(f"{address}?{'&'.join(others)}" if others else address, ours) if ours else Options(url)


def _read(target: str, pairs: list[str]) -> Options:
    given = {name: value for name, _, value in (pair.partition("=") for pair in pairs)}
    for name, values in _VALUES.items():
        if name in given and given[name].lower() not in values:
            raise UsageError(
                f"an output's ?{name}= has an unknown value",
                f"write {' or '.join(f'{name}={v}' for v in values)}",
            )
    rows, sync = (given.get(name, "").lower() for name in _VALUES)
    return Options(target, rows or None, _SWITCH.get(sync), given.get("table"))
