"""What kind of page this is. docs/metadata.md describes the model, and benchmarks/train_page_type.py makes it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skitter._extract.page_type.manuals import is_manual
from skitter._extract.page_type.model import shipped_model
from skitter._extract.page_type.signs import signs_of
from skitter._model.fields import PageType

if TYPE_CHECKING:
    from turbohtml import Document


def page_type_of(tree: Document, url: str) -> str:
    """The value of a `PageType`. Does not change the tree."""
    if is_manual(tree):
        return PageType.DOCUMENTATION.value
    return shipped_model().choose(signs_of(tree, url))
