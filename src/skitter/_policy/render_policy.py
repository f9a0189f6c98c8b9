"""Whether to render a host's pages, learnt from comparing pages before and after rendering.

A render is useful if it adds text or links. Pages that load the same scripts have the same `signature`, and are
counted together. So a site's few app pages are still rendered though its many thin static pages gain nothing.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skitter._settings.settings import Settings
    from skitter._settings.steps import Step

# The purpose of a parser's first pass over a page, which stops short of user code if the browser may be needed.
SURVEY = "survey"

# Useless renders in a row after which rendering stops: for a signature, for one that has had a useful render, and
# for a host's new signatures.
MOST_MISSES, MOST_MISSES_ONCE_USEFUL, MOST_HOST_MISSES = 3, 12, 12
# After that, one page in this many is still rendered. The gap doubles each time.
FIRST_GAP, WIDEST_GAP = 8, 64
MOST_SIGNATURES = 64
_LEAST_NEW_WORDS_SHARE = 0.02
_WORD = re.compile(r"\w+")


@dataclass(slots=True)
class _Misses:
    limit: int
    misses: int = 0
    passed_over: int = 0
    gap: int = FIRST_GAP

    def wants(self) -> bool:
        """Past its limit it still renders a sample, ever more rarely, in case the pages change."""
        if self.misses < self.limit:
            return True
        self.passed_over += 1
        if self.passed_over < self.gap:
            return False
        self.passed_over, self.gap = 0, min(2 * self.gap, WIDEST_GAP)
        return True


class RenderPolicy:
    """One for each host."""

    def __init__(self) -> None:
        self._signatures: dict[str, _Misses] = {}
        self._host = _Misses(MOST_HOST_MISSES)

    def wants(self, signature: str) -> bool:
        record = self._signatures.get(signature)
        is_known = record and (record.misses >= MOST_MISSES or record.limit == MOST_MISSES_ONCE_USEFUL)
        return record.wants() if record and is_known else self._host.wants()

    def learn(self, signature: str, useful: bool) -> None:
        record = self._signatures.pop(signature, None) or _Misses(MOST_MISSES)
        if useful:
            record, self._host = _Misses(MOST_MISSES_ONCE_USEFUL), _Misses(MOST_HOST_MISSES)
        else:
            record.misses += 1
            self._host.misses += 1
        self._signatures[signature] = record
        if len(self._signatures) > MOST_SIGNATURES:
            del self._signatures[next(iter(self._signatures))]


def own_steps(settings: Settings) -> tuple[Step, ...]:
    assert not isinstance(settings.steps, str), "`configure` reads the file"
    return settings.steps or ()


def steps_for(settings: Settings, url: str) -> list[Step]:
    return [step for step in (*own_steps(settings), *settings._actions) if step.applies_to(url)]


def always_renders(settings: Settings, url: str) -> bool:
    """Whether a page goes through the browser however it looks."""
    return settings.render == "always" or bool(settings.on_page or steps_for(settings, url))


def takes_pictures(settings: Settings) -> bool:
    in_actions = any(step.type in ("screenshot", "pdf") for step in settings._actions)
    return bool(settings.screenshots or settings._screenshot or in_actions)


def gains(plain: str, plain_links: Collection[str], rendered: str, rendered_links: Collection[str]) -> bool:
    """Whether the rendered page has a new link, or more new words than a date or a counter would bring."""
    before, after = Counter(_WORD.findall(plain)), Counter(_WORD.findall(rendered))
    return (after - before).total() > _LEAST_NEW_WORDS_SHARE * before.total() or not set(
        rendered_links
    ) <= set(plain_links)
