"""The types of a table's columns: declared for Skitter's own rows, and inferred for the user's items."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto
from typing import Any

from skitter._io.outputs.values import plain, to_text
from skitter._model.delivery import Destination, Row
from skitter._model.fields import FIELD_TYPES

EXACT_IN_A_FLOAT = 2**53


class Column(Enum):
    EMPTY = auto()
    BOOLEAN = auto()
    INTEGER = auto()
    LONG = auto()  # An integer that a float would round.
    FLOAT = auto()
    TEXT = auto()
    STRINGS = auto()
    JSON = auto()


_DECLARED = {
    bool: Column.BOOLEAN,
    int: Column.INTEGER,
    float: Column.FLOAT,
    str: Column.TEXT,
    list: Column.STRINGS,
    dict: Column.JSON,
    object: Column.EMPTY,
}
_COMMON = {
    frozenset({Column.INTEGER, Column.LONG}): Column.LONG,
    frozenset({Column.INTEGER, Column.FLOAT}): Column.FLOAT,
    frozenset({Column.STRINGS, Column.JSON}): Column.JSON,
}


def declared_columns(destination: Destination) -> dict[str, Column]:
    types = FIELD_TYPES.get(destination.kind, {})
    return {
        name: _DECLARED[types[name]] if name in types else Column.EMPTY for name in destination.fields or ()
    }


def has_fixed_types(destination: Destination) -> bool:
    """Otherwise some column takes its type from the user's values."""
    return destination.kind in FIELD_TYPES and Column.EMPTY not in declared_columns(destination).values()


def column_of(value: object) -> Column:
    """The narrowest type for a `plain` value."""
    if value is None:
        return Column.EMPTY
    if isinstance(value, bool):
        return Column.BOOLEAN
    if isinstance(value, int):
        if abs(value) <= EXACT_IN_A_FLOAT:
            return Column.INTEGER
        return Column.LONG if -(2**63) <= value < 2**63 else Column.TEXT
    if isinstance(value, list):
        return Column.STRINGS if all(isinstance(item, str) for item in value) else Column.JSON
    if isinstance(value, dict):
        return Column.JSON
    return Column.FLOAT if isinstance(value, float) else Column.TEXT


def widest(one: Column, other: Column) -> Column:
    """A type that loses nothing of either. Text holds anything."""
    if one is other or other is Column.EMPTY:
        return one
    return other if one is Column.EMPTY else _COMMON.get(frozenset({one, other}), Column.TEXT)


def learn_columns(columns: dict[str, Column], rows: Iterable[Row]) -> None:
    for row in rows:
        for name, value in row.items():
            columns[name] = widest(columns.get(name, Column.EMPTY), column_of(value))


def fit(value: object, column: Column) -> Any:
    """`value` as a column of this type stores it."""
    value = plain(value)
    if value is None:
        return None
    if column is Column.BOOLEAN:
        return bool(value)
    if column is Column.STRINGS and isinstance(value, list):
        return [to_text(item) for item in value]
    if column in (Column.TEXT, Column.JSON) and not isinstance(value, str):
        return to_text(value)
    return value
