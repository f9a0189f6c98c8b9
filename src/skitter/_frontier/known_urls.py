"""What it changes when a URL that has a row already is met again: as a seed, at a lesser depth, or by a pager."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from skitter._frontier.candidates import REFUSALS, Candidate, FoundBy
from skitter._frontier.queueing import wake
from skitter._model.reasons import Reason
from skitter._model.records import Purpose
from skitter._policy.pagers import AWAITED, DROPPED, is_next
from skitter._settings.settings import Settings
from skitter._store.database import Database
from skitter._store.ledger import Counts

NEW_ROW = """id INTEGER, host INTEGER, key BLOB, url TEXT, depth INTEGER, parent INTEGER, purpose TEXT,
    outcome TEXT, reason TEXT, due REAL, priority INTEGER, rank REAL, streak INTEGER"""
_PAGE, _CHECK = Purpose.PAGE.value, Purpose.CHECK.value


class KnownUrls:
    def __init__(
        self, db: Database, settings: Settings, row: Callable[[int, bytes, Candidate], tuple[Any, ...]]
    ) -> None:
        """`row` makes a `NEW_ROW` from an id, a key and a candidate."""
        self._db = db
        self._settings = settings
        self._row = row

    def update(
        self, chosen: dict[tuple[int, bytes], Candidate], first_id: int, counts: Counts, now: float
    ) -> tuple[dict[int, Candidate], list[Candidate]]:
        """`chosen` is by host and key, and was given ids from `first_id` on.

        Returns, by id, those whose row is new or rewritten; and the targets of seeds that are known redirects.
        """
        keys = [(*key, url_id) for url_id, key in enumerate(chosen, first_id)]
        written = dict(enumerate(chosen.values(), first_id))
        url = "u.url" if self._settings._ignores_query else "''"
        sql = f"""SELECT v.id, u.id, u.key, u.depth, u.purpose, u.outcome, u.reason, u.due, u.extra,
            u.seed, u.location, u.via, u.streak, {url} FROM v CROSS JOIN urls u
            WHERE u.host = v.host AND u.key = v.key AND u.id <> v.id"""
        rewritten, shallower, more_important, redirect_targets = [], [], [], []
        led_to: dict[int, Candidate] = {}
        most_hops = self._settings.max_redirects
        for *row, streak, known_url in self._db.query_each("host INTEGER, key BLOB, id INTEGER", sql, keys):
            unused_id, url_id, key, depth, purpose, outcome, reason, due, extra, seed, location, via = row
            new = written.pop(unused_id)
            # A row that is due may be leased, and its visit will be counted against the fate that it has now.
            overrides = new.seed and due is None and _seed_overrides(new, purpose, outcome, reason)
            if (
                overrides
                or _is_no_sitemap(new, purpose, outcome, reason, via)
                or ("?" in known_url and not seed and _is_plainer(new, outcome))
                or _improves(new, depth, purpose, outcome, reason, extra)
            ):
                if overrides and reason == Reason.PRIVATE_ADDRESS:
                    counts[recheck_key(new.host)] = 1
                counts.move(purpose, outcome, reason, -1)
                counts["pending"] -= due is not None
                written[url_id] = new
                rewritten.append(self._row(url_id, key, new))
            elif AWAITED <= streak <= DROPPED and due is None and _leads_to_again(new, streak):
                led_to[url_id] = new
            else:
                if new.depth < depth and not new.reason and new.purpose == purpose:
                    shallower.append((url_id, new.depth, new.parent))
                if new.seed and not seed and outcome == "redirected" and new.hops < most_hops:
                    # Its target was judged as a link's, but no rule of scope applies to a seed's.
                    target = Candidate(location, 0, None, FoundBy.GRANTED, seed=1)
                    target.hops, target.via = new.hops + 1, url_id
                    redirect_targets.append(target)
            if new.cash and due is not None:
                more_important.append((url_id, new.cash))
        self._write(rewritten, shallower, more_important, counts)
        if led_to:
            self._queue_again(led_to, counts, now)
        return written, redirect_targets

    def _write(
        self, rewritten: list[Any], shallower: list[Any], more_important: list[Any], counts: Counts
    ) -> None:
        self._db.execute_each(
            NEW_ROW,
            """UPDATE urls SET url = v.url, depth = v.depth, parent = v.parent, purpose = v.purpose,
            outcome = v.outcome, reason = v.reason, due = v.due, priority = v.priority, rank = v.rank,
            streak = v.streak, detail = NULL, attempts = 0 FROM v WHERE urls.id = v.id""",
            rewritten,
        )
        counts["shallower"] += len(shallower)
        sql = "UPDATE urls SET depth = v.depth, parent = v.parent FROM v WHERE urls.id = v.id"
        self._db.execute_each("id INTEGER, depth INTEGER, parent INTEGER", sql, shallower)
        sql = "UPDATE urls SET rank = urls.rank - v.cash FROM v WHERE urls.id = v.id"
        self._db.execute_each("id INTEGER, cash REAL", sql, more_important)

    def _queue_again(self, found: dict[int, Candidate], counts: Counts, now: float) -> None:
        """The pages of a pager are revisited as each leads to the next: see `Pagers`."""
        self._db.execute_each(
            "id INTEGER, url TEXT, streak INTEGER, parent INTEGER, via INTEGER",
            """UPDATE urls SET due = 0, attempts = 0, url = v.url, streak = v.streak, parent = v.parent, via = v.via
            FROM v WHERE urls.id = v.id""",
            [(url_id, c.url, c.streak, c.parent, c.via) for url_id, c in found.items()],
        )
        counts["pending"] += len(found)
        wake(self._db, {c.host for c in found.values()}, now)


def _improves(new: Candidate, depth: int, purpose: str, outcome: str, reason: str | None, extra: Any) -> bool:
    """Whether a new candidate for a known URL replaces its row."""
    if reason == Reason.ACTION:
        return bool(new.seed or new.extra or is_next(new.streak)) and not new.reason
    if reason in REFUSALS:
        return not new.reason or (
            new.found_by is FoundBy.LINK and (reason == Reason.NOFOLLOW or new.depth < depth)
        )
    if new.reason:
        return False
    if purpose == _CHECK:
        return new.purpose == _PAGE
    if purpose == Purpose.GUESS:
        return outcome == "failed" and new.purpose != Purpose.GUESS
    return bool(new.extra and not extra and outcome == "queued")


def _leads_to_again(new: Candidate, streak: int) -> bool:
    """Any link brings back a page that its pager has dropped."""
    return not new.reason and new.purpose == _PAGE and (streak == DROPPED or is_next(new.streak))


def _is_plainer(new: Candidate, outcome: str) -> bool:
    """Where queries are ignored, the URL without one is tried unless another spelling has led somewhere."""
    return "?" not in new.url and not new.reason and outcome not in ("fetched", "redirected")


def _is_no_sitemap(new: Candidate, purpose: str, outcome: str, reason: str | None, via: int | None) -> bool:
    """Whether a link leads to where a sitemap's URL redirected. That is often a page, such as the home page."""
    is_unread = outcome == "queued" or reason == Reason.UNSUPPORTED
    return (
        via is not None
        and purpose not in (_PAGE, _CHECK)
        and is_unread
        and new.purpose == _PAGE
        and not new.reason
    )


def _seed_overrides(seed: Candidate, purpose: str, outcome: str, reason: str | None) -> bool:
    """Whether a URL was skipped, after it was queued, for a reason that a seed would not get.

    robots.txt, budgets, mirrors and types of file apply to seeds too. A rewritten row never passes this test
    again, so giving the same seed twice fetches nothing twice.
    """
    if outcome != "skipped":
        return False
    if reason == Reason.PRIVATE_ADDRESS and not seed.hops:
        return True
    # A guess has no fate that the user can see, and what proved to be no sitemap may well be a page.
    return purpose == Purpose.GUESS or (purpose == Purpose.SITEMAP and reason == Reason.UNSUPPORTED)


def recheck_key(host: int) -> str:
    """The count that marks a host whose private-address skips are to be queued again once it is inactive."""
    return f"recheck:{host}"
