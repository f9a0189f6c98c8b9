"""Building HTML. Whatever is not `Markup` is escaped, so crawled text cannot become anything else."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape

from skitter._model.text import printable, redact

_LONGEST_TEXT = 200


class Markup(str):
    pass


def tag(name: str, *children: object, **attributes: object) -> Markup:
    """`class_` is `class`, `aria_label` is `aria-label`, and a child that is None is left out."""
    pairs = (f' {key.strip("_").replace("_", "-")}="{_text(value)}"' for key, value in attributes.items())
    inside = (child if isinstance(child, Markup) else _text(child) for child in children if child is not None)
    return Markup(f"<{name}{''.join(pairs)}>{''.join(inside)}</{name}>")


def _text(value: object) -> str:
    return escape(printable(redact(str(value))))


def short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"


def link(url: str | None, label: str | None = None) -> Markup:
    shown = short(redact(label or url or ""))
    if url and url.startswith(("http://", "https://")):
        return tag("a", shown, href=url, rel="noreferrer")
    return tag("span", shown)


def table(columns: dict[str, str], rows: Iterable[Sequence[object]]) -> Markup:
    """`columns` gives each heading its class: text, word, number or bar."""
    kinds = list(columns.values())
    head = tag("tr", *(tag("th", heading, class_=kind) for heading, kind in columns.items()))
    body = (
        tag("tr", *(tag("td", _cell(value), class_=kind) for value, kind in zip(row, kinds, strict=True)))
        for row in rows
    )
    return tag("table", tag("thead", head), tag("tbody", *body))


def _cell(value: object) -> object:
    return f"{value:,}" if isinstance(value, int) else value
