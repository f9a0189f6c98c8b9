"""Broken links as a person reads them: each target once, above the pages to mend."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from skitter._model.reasons import Reason
from skitter._model.text import printable

Row: TypeAlias = Mapping[str, Any]

_LONGEST_TEXT = 60


def by_target(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """The most linked target comes first."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row["target"], []).append(row)
    return dict(sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])))


def table(groups: Mapping[str, list[Row]]) -> Iterator[str]:
    """URLs are never cut, so that they can be copied."""
    labels = {
        target: str(links[0]["status" if links[0]["reason"] == Reason.HTTP_STATUS else "reason"])
        for target, links in groups.items()
    }
    width = max(map(len, labels.values()), default=0)
    for target, links in groups.items():
        yield printable(f"{labels[target]:<{width}}  {target}")
        for link in sorted(links, key=lambda link: link["source"]):
            text = (
                link["text"]
                if len(link["text"]) <= _LONGEST_TEXT
                else link["text"][: _LONGEST_TEXT - 3] + "..."
            )
            yield printable(f"{'':<{width}}    on {link['source']}" + (f'  "{text}"' if text else ""))
        yield ""
