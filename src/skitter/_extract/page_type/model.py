"""A linear model: each sign of a page adds a weight to each type, and the type with the most wins."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

# A row for each sign, and a column for each type. Whole numbers add up alike in any order.
WEIGHTS = Path(__file__).with_name("weights.tsv")
# The sign that every page has.
BIAS = "bias"


class Model(NamedTuple):
    types: list[str]
    weights: dict[str, list[int]]

    def choose(self, signs: Iterable[str]) -> str:
        rows = filter(None, map(self.weights.get, (BIAS, *signs)))
        scores = [sum(column) for column in zip(*rows, strict=True)]
        return self.types[scores.index(max(scores))]


@cache
def shipped_model() -> Model:
    lines = WEIGHTS.read_text(encoding="utf-8").splitlines()
    header, *rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return Model(header[1:], {sign: list(map(int, weights)) for sign, *weights in rows})
