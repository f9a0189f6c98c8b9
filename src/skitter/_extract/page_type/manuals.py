"""Pages made by a tool that writes only manuals."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turbohtml import Document

_GENERATOR = re.compile(
    r"\b(?:antora|dita-ot|docbook|docfx|docutils|doxygen|ex_?doc|gitbook|groff|gtk-doc|javadoc|makeinfo|mkdocs"
    r"|rustdoc|sphinx|texi2any|texi2html)\b",
    re.IGNORECASE,
)
# Sphinx's indexes, and all pages of its older versions, name no generator.
_SPHINX = "script[src*='_static/documentation_options.js'], script[src*='_static/doctools.js']"


def is_manual(tree: Document) -> bool:
    generators = (meta.attr("content") or "" for meta in tree.select("meta[name=generator i]"))
    return any(map(_GENERATOR.search, generators)) or tree.select_one(_SPHINX) is not None
