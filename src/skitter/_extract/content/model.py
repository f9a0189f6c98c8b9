# cython: annotation_typing=False, infer_types=True
"""The chance that each block is content. Compiled with model.pxd; docs/extraction.md describes the training."""

from __future__ import annotations

import json
import math
from array import array
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from skitter._extract.content import blocks, features, forest

FILE = Path(__file__).with_name("model.json")
_STEPS = 32  # In the table of chances, for each unit of log odds.
_REACH = 8 * _STEPS
_STEP = forest.SCALE // _STEPS
_CHANCES = array("i", [round(1000 / (1 + math.exp(-odds / _STEPS))) for odds in range(-_REACH, _REACH + 1)])


class Model:
    def __init__(self, trees: Sequence[object]) -> None:
        self._forest = forest.Forest(trees, features.WIDTH)

    def judge(self, layout: blocks.Layout, page: features.Features) -> None:
        """Set the `chance` of each block that has text."""
        for at, block in enumerate(layout.blocks):
            if block.ink:
                page.describe(at)
                step = self._forest.sum(page.row) // _STEP
                block.chance = _CHANCES[min(max(step, -_REACH), _REACH) + _REACH]


@cache
def shipped() -> Model:
    return Model(json.loads(FILE.read_bytes()))
