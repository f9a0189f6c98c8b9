"""What `check` tells its user at the end: the table of broken links, the unverified ones, and the verdict."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import skitter
from skitter._cli.logs import log
from skitter._model.reasons import Reason
from skitter._model.text import printable
from skitter._model.wording import amount

Row: TypeAlias = Mapping[str, Any]

_SHOWN_UNCHECKED = 20
_LONGEST_TEXT = 60


def show_links(stored: skitter.Stored, complete: bool, as_table: bool) -> bool:
    """Returns whether any link is broken."""
    broken, unchecked = _by_target(stored.broken()), _by_target(stored.unchecked())
    if as_table:
        for line in _link_table(broken):
            print(line)
        sys.stdout.flush()
    if unchecked:
        log.info("%s unverified, which may well work in a browser:", f"{len(unchecked):,}")
    for target, (link, *_) in list(unchecked.items())[:_SHOWN_UNCHECKED]:
        reason = Reason(link["reason"])
        cause = f"it answers {link['status']}" if reason is Reason.HTTP_STATUS else reason.meaning
        log.info("not checked: %s (%s), linked from %s", target, cause, link["source"])
    if len(unchecked) > _SHOWN_UNCHECKED:
        log.info("not checked: %s more; see `skitter export urls`", f"{len(unchecked) - _SHOWN_UNCHECKED:,}")
    pages = {link["source"] for links in broken.values() for link in links}
    found = f"{amount(len(broken), 'broken target')}, linked from {amount(len(pages), 'page')}"
    verdict = found if broken else "no broken links" + ("" if complete else " so far")
    log.info("%s", verdict + (f"; {amount(len(unchecked), 'target')} not checked" if unchecked else ""))
    return bool(broken)


def _by_target(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """The most linked target comes first."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row["target"], []).append(row)
    return dict(sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])))


def _link_table(groups: Mapping[str, list[Row]]) -> Iterator[str]:
    """Each target once, above the pages that link it. URLs are never cut, so that they can be copied."""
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
