"""What kind of page this is. docs/metadata.md describes the model, and benchmarks/train_page_type.py makes it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skitter._extract.page_type.model import Model, shipped_model
from skitter._extract.page_type.signs import MANUAL_SIGNS, is_blank, signs_of
from skitter._model.fields import PageType

if TYPE_CHECKING:
    from turbohtml import Document


def page_type_of(tree: Document, url: str) -> str:
    """The value of a `PageType`. Does not change the tree."""
    return choose(signs_of(tree, url), shipped_model())


def choose(signs: set[str], model: Model) -> str:
    if signs & MANUAL_SIGNS:
        return PageType.DOCUMENTATION.value
    # The training set has no blank page, so the model would only guess.
    return PageType.OTHER.value if is_blank(signs) else model.choose(signs)
