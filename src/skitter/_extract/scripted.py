"""Whether a page looks as if a script builds its content."""

from __future__ import annotations

from turbohtml import Document


def looks_script_built(tree: Document) -> bool:
    if tree.find("script") is None:
        return False
    visible = tree.xpath("//body//text()[not(ancestor::script or ancestor::style or ancestor::noscript)]")
    assert isinstance(visible, list)
    return sum(len(str(text).strip()) for text in visible) < 200
