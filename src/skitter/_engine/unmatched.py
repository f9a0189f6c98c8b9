"""The --click selectors, --capture patterns and --steps URLs that have matched nothing in this run."""

from __future__ import annotations

from collections.abc import Collection

from skitter._policy.render_policy import own_steps
from skitter._settings.settings import Settings


class Unmatched:
    def __init__(self, settings: Settings) -> None:
        self._has_pages = False
        self._clicks, self._captures = set(settings.click), set(settings.capture)
        self._steps = own_steps(settings)

    def met_page(self, url: str) -> None:
        self._has_pages = True
        self._steps = tuple(step for step in self._steps if not step.applies_to(url))

    def rendered(self, clicked: Collection[str], captured: Collection[str]) -> None:
        self._clicks.difference_update(clicked)
        self._captures.difference_update(captured)

    def lost_page(self) -> None:
        """A page that failed in the browser may be the one that they match."""
        self._clicks, self._captures = set(), set()

    def lines(self) -> list[str]:
        if not self._has_pages:
            return []
        urls = sorted({step.url for step in self._steps})
        return [
            *(f"--click {each} matched nothing that could be clicked" for each in sorted(self._clicks)),
            *(f"--capture {each} matched no request" for each in sorted(self._captures)),
            *(f"--steps: the url {each} matched no page" for each in urls),
        ]
