"""Searches from the live page. They run one at a time in the background, since the first builds the index."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing
from typing import Any

from skitter._model.errors import SkitterError, UsageError
from skitter._model.text import printable, redact
from skitter._store.database import Access, Database
from skitter._store.reader import Reader

_HITS = 20
# Seconds that a request waits before it is told to ask again, and that the end of a crawl waits.
_PATIENCE = 1.0
_LAST_WAIT = 5.0


class LiveSearch:
    def __init__(self, connect: Callable[[Access], Database]) -> None:
        self._connect = connect
        self._turn = threading.Lock()
        self._query: str | None = None
        self._result: Future[list[dict[str, Any]]] = Future()
        self._result.set_result([])
        self._progress = {"done": 0, "total": 0}
        self._is_closed = False

    def answer(self, query: str) -> tuple[int, dict[str, Any]]:
        """An HTTP status with `hits` or `error`; or 202, with the pages indexed, if the client must ask again."""
        with self._turn:
            if self._query != query and self._result.done():
                self._query, self._result = query, Future()
                arguments = query, self._result
                threading.Thread(target=self._run, args=arguments, name="skitter-search", daemon=True).start()
            result, is_ours = self._result, self._query == query
        if not wait([result], _PATIENCE).done or not is_ours:
            return 202, self._progress
        self._forget(result)
        try:
            return 200, {"hits": [shown(hit) for hit in result.result()]}
        except SkitterError as error:
            return 400 if isinstance(error, UsageError) else 503, {"error": redact(str(error))}

    def close(self) -> None:
        self._is_closed = True
        wait([self._result], _LAST_WAIT)

    def _run(self, query: str, result: Future[list[dict[str, Any]]]) -> None:
        try:
            from skitter._analysis.search import search

            with closing(self._connect(Access.READ)) as db:
                hits = search(Reader(db), query, _HITS, self._note)
        except Exception as error:
            result.set_exception(error)
        else:
            result.set_result(hits)
        # Hits that nobody comes for would be old by the time that the same words are asked for again.
        expiry = threading.Timer(2 * _PATIENCE, self._forget, [result])
        expiry.daemon = True
        expiry.start()

    def _forget(self, result: Future[list[dict[str, Any]]]) -> None:
        with self._turn:
            if self._result is result:
                self._query = None

    def _note(self, done: int, total: int) -> None:
        if self._is_closed:
            raise CancelledError
        self._progress = {"done": done, "total": total}


def shown(hit: dict[str, Any]) -> dict[str, Any]:
    return hit | {name: printable(redact(hit[name] or "")) for name in ("url", "title", "snippet")}
