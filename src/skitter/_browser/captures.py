"""--capture: the JSON answers that a page fetched, as elements at the end of its HTML."""

from __future__ import annotations

import re
from collections.abc import Callable
from html import escape

import msgspec

from skitter._browser.answers import Answer
from skitter._extract.charsets import decode_text
from skitter._extract.json_documents import HIJACK_GUARD
from skitter._model.media_types import parse_content_type
from skitter._model.reasons import PageError, Reason
from skitter._model.text import redact, storable
from skitter._settings.settings import Settings

_TEMPORARY, _DENIALS = (408, 429), (401, 403)
_END = "</body></html>"


class Captures:
    """For one page. An answer that repeats an earlier one from the same URL is kept once."""

    def __init__(self, settings: Settings) -> None:
        # The patterns that some request matched.
        self.matched: set[str] = set()
        # The first answer that matched, and was not JSON.
        self.misfit: str | None = None
        # Without --capture: the latest URL that answered with JSON after a step or a click.
        self.passed_over: str | None = None
        self._patterns = settings.capture
        self._limit = settings.max_size
        self._size = 0
        self._places: dict[tuple[str, str], int] = {}
        # By URL, what became of the requests whose answer is lacking, and of those that were denied.
        self._lacking: dict[str, str] = {}
        self._denied: dict[str, str] = {}
        self._asked: set[str] = set()

    @property
    def count(self) -> int:
        return len(self._places)

    def expect(self, url: str) -> None:
        """A request has left. A page that polls may well be read while a later one is under way."""
        if url not in self._asked and any(re.search(pattern, url) for pattern in self._patterns):
            self._asked.add(url)
            self._lacking[url] = "gave no answer"

    def offer(self, place: int, url: str, answer: Answer, follows_step: bool) -> None:
        """`place` is that of the request among the page's. Answers come in any order."""
        if follows_step and not self._patterns and "json" in answer.headers.get("content-type", ""):
            self.passed_over = url.partition("?")[0][:200]
        matched = [pattern for pattern in self._patterns if re.search(pattern, url)]
        self.matched.update(matched)
        if url in self._lacking and (answer.status >= 500 or answer.status in _TEMPORARY):
            self._lacking[url] = f"answers {answer.status}"
        elif self._lacking.pop(url, None) and answer.status in _DENIALS:
            self._denied[url] = f"answers {answer.status}"
        if not (matched and 200 <= answer.status < 300 and answer.body) or self._size > self._limit:
            return
        text = _json_in(answer)
        if text is None:
            self.misfit = self.misfit or url.partition("?")[0][:200]
        elif (url, text) not in self._places:
            self._places[url, text] = place
            self._size += len(text)

    def added_to(self, html: str, masked: Callable[[str], str]) -> bytes:
        """Raises PageError if an answer is lacking or does not fit: its items would pass for gone."""
        # Beside answers that came, a denial is as a rule that of a visitor's account.
        for url, fate in (self._lacking or ({} if self._places else self._denied)).items():
            raise PageError(Reason.RENDER, f"--capture: {masked(url.partition('?')[0])[:200]} {fate}")
        if not self._places:
            return html.encode()
        # In JSON a < stands only in a string, where the escape means the same.
        elements = "".join(
            f'<script type="application/json" data-captured-from="{escape(masked(redact(url)))}">'
            + text.replace("<", "\\u003c")
            + "</script>"
            for url, text in sorted(self._places, key=self._places.__getitem__)
        )
        start = html.removesuffix(_END)
        whole = storable(start + elements + html[len(start) :]).encode()
        if len(whole) > self._limit:
            raise PageError(Reason.TOO_LARGE, f"more than {self._limit:,} bytes with its captured answers")
        return whole


def _json_in(answer: Answer) -> str | None:
    media_type, charset = parse_content_type(answer.headers.get("content-type", ""))
    try:
        # Browsers read JSON as UTF-8, whatever its header says.
        text = answer.body.decode()
    except UnicodeDecodeError:
        text = decode_text(answer.body, charset)
    text = HIJACK_GUARD.sub("", text).strip()
    if not (text.startswith(("{", "[")) or "json" in (media_type or "")):
        return None
    try:
        # Half of an emoji, as servers leave it when they cut a text short, is no reason to drop the answer.
        msgspec.json.decode(text.replace("\\ud", "\\u0").replace("\\uD", "\\u0"), type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return None
    return text
