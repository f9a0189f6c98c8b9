"""Putting known URLs back in the queue: for new settings or seeds, or for a retry."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from skitter._frontier.admission import Admission
from skitter._frontier.candidates import REFUSALS, Candidate, FoundBy
from skitter._frontier.deepening import Deepening
from skitter._frontier.directory import Directory
from skitter._frontier.known_urls import recheck_key
from skitter._frontier.pagers import Pagers
from skitter._frontier.queueing import IS_POST, queue_ids, queue_where, sql_list, wake
from skitter._frontier.revisits import Revisits
from skitter._model.batches import batches
from skitter._model.exchange import Batch
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Purpose
from skitter._settings.settings import Settings
from skitter._store.database import Database
from skitter._store.ledger import Counts

_SCOPE_SETTINGS = {"scope", "include", "exclude", "depth", "traps", "max_url_length", "order", "priority"}
_REASONS_BY_SETTING = {
    "ignore_robots": (Reason.ROBOTS, Reason.NOINDEX),
    "ignore_noindex": (Reason.NOINDEX,),
    "keep": (Reason.FILTERED,),
    "require": (Reason.FILTERED,),
    "page_type": (Reason.FILTERED,),
    "next": (Reason.FILTERED, Reason.NOINDEX),
    "type": (Reason.FILTERED, Reason.MEDIA, Reason.UNSUPPORTED),
    "robots_agent": (Reason.ROBOTS, Reason.NOINDEX),
    "max_pages": (Reason.BUDGET,),
    "max_host_pages": (Reason.HOST_BUDGET,),
    "merge_mirrors": (Reason.MIRROR,),
    "media": (Reason.MEDIA,),
    "unreadable": (Reason.UNSUPPORTED, Reason.DAMAGED, Reason.ENCRYPTED),
    "extractor": (Reason.UNSUPPORTED,),
    "allow_private": (Reason.PRIVATE_ADDRESS,),
    "resolve": (Reason.PRIVATE_ADDRESS, Reason.DNS),
    "insecure": (Reason.CERTIFICATE,),
    "cacert": (Reason.CERTIFICATE,),
    "capath": (Reason.CERTIFICATE,),
    "timeout": (Reason.TIMEOUT,),
    "max_size": (Reason.TOO_LARGE,),
    "max_links": (Reason.TOO_MANY_LINKS,),
    "max_redirects": (Reason.TOO_MANY_REDIRECTS,),
    "click": (Reason.STEP,),
    "parse_timeout": (Reason.PARSE_TIMEOUT,),
    "parse_memory": (Reason.PARSE_CRASH,),
}
_BUDGETS = frozenset({Reason.BUDGET, Reason.HOST_BUDGET})
# Only --resend-posts queues these again.
_MAY_HAVE_ARRIVED = f"""({IS_POST}
    AND coalesce(reason, '') IN ('unconfirmed_post', 'timeout', 'network', 'truncated'))"""
# A changed setting alone is no reason to send any of these again.
_WAS_POSTED = f"({_MAY_HAVE_ARRIVED} OR {IS_POST} AND status IS NOT NULL)"
_JUDGED = """SELECT u.id, u.host, h.domain, u.url, u.depth, u.streak, u.purpose, u.outcome, u.reason, u.extra,
    u.priority, u.rank, u.hops FROM urls u JOIN hosts h ON h.id = u.host"""
# The place of `reason` in those rows.
_REASON = 8
_PRIVATE = "u.reason = 'private_address' AND u.due IS NULL"
_STEP = 5000


class Requeue:
    def __init__(self, db: Database, directory: Directory, admission: Admission, settings: Settings) -> None:
        self._db = db
        self._directory = directory
        self._admission = admission
        self._settings = settings
        self.revisits = Revisits(db, settings)
        self.deepening = Deepening(db, directory, admission, settings)

    def adopt(self, changed: set[str], counts: Counts, now: float) -> None:
        """Give every URL the fate that it has under the settings of this run."""
        lifted = {reason for name in changed for reason in _REASONS_BY_SETTING.get(name, ())}
        # Budgets are raised often, so the counts spare a large crawl a scan for refusals that no URL has.
        # They do not say why a guessed sitemap was skipped.
        if not counts["guess skipped"]:
            lifted -= _BUDGETS.difference(counts.reasons(Outcome.SKIPPED))
        judged = []
        if Reason.BUDGET in lifted:
            # Their outcome must be `queued` again: a refresh that reaches --max-pages skips only such URLs.
            judged.append("reason = 'budget' AND u.due IS NULL AND seed = 0 AND purpose = 'page'")
        if any(getattr(self._settings, name) for name in changed & {"ignore_robots", "ignore_nofollow"}):
            judged.append("reason = 'nofollow'")
        if changed & _SCOPE_SETTINGS:
            judged.append(f"reason IN ({sql_list(REFUSALS - {Reason.NOFOLLOW})})")
            judged.append("outcome = 'queued' AND seed = 0 AND purpose = 'page'")
        if judged or lifted:
            queued = f"u.due IS NULL AND reason IN ({sql_list(lifted) or 'NULL'}) AND NOT {_WAS_POSTED}"
            self._scan(" OR ".join(judged) or "false", queued, counts, now)
        if "follow" in changed and self._settings.follow:
            self._db.execute(f"UPDATE urls SET visited_depth = {1 << 40} WHERE outcome = 'fetched'")
            self.deepening.run(counts, now)

    def turned_away(self, reason: Reason, counts: Counts, now: float) -> None:
        """Try again what met a wall or a sign-in form, unless the scope now leaves it out."""
        if reason not in counts.reasons(Outcome.SKIPPED):
            return
        sql = f"{_JUDGED} WHERE reason = '{reason}' AND u.due IS NULL AND seed = 0 AND purpose = 'page'"
        rows = self._db.query(sql + " AND page IS NULL")
        self._judge(rows, counts, now)
        # Behind the rest of the queue, which a wall could otherwise keep from ever having its turn.
        sql = "UPDATE urls SET due = 1 FROM v WHERE urls.id = v.id AND due = 0"
        self._db.execute_each("id INTEGER", sql, [row[:1] for row in rows])
        queue_where(self._db, f"reason = '{reason}'", counts, now)

    def failed(self, counts: Counts, now: float) -> None:
        queue_where(self._db, f"outcome = 'failed' AND NOT {_MAY_HAVE_ARRIVED}", counts, now)

    def unanswered_posts(self, counts: Counts, now: float) -> None:
        queue_where(self._db, _MAY_HAVE_ARRIVED, counts, now)

    def without_pages(self, counts: Counts, now: float) -> None:
        """A crawl that got nothing is tried again from the start, since the user has likely fixed the cause."""
        queue_where(
            self._db,
            f"(outcome = 'failed' OR reason = 'robots' AND seed = 1) AND NOT {_WAS_POSTED}",
            counts,
            now,
        )

    def next_pages(self, found: Iterable[tuple[int, str | None]], counts: Counts, now: float) -> None:
        """Follow a new --next from the stored pages, each given by its URL's id."""
        for offers in batches(Pagers(self._db).relink(found), lambda offer: len(offer.url)):
            self._directory.trim()
            self._admission.admit(offers, counts, now)

    def widen(self, hosts: Sequence[int], counts: Counts, now: float) -> None:
        """Judge again what was out of scope, or skipped as private, on hosts where the scope has grown."""
        sql = f"""{_JUDGED} WHERE u.host IN (SELECT id FROM v) AND (reason = 'scope' OR {_PRIVATE})"""
        rows = self._db.query_each("id INTEGER", sql, [(host,) for host in hosts])
        self._judge([row for row in rows if row[_REASON] == Reason.SCOPE], counts, now)
        self._queue_private(
            self._named({row[1] for row in rows if row[_REASON] != Reason.SCOPE}), counts, now
        )

    def newly_named(self, batch: Batch, counts: Counts, now: float) -> None:
        """Queue what was skipped as private on hosts that a seed has named since. Call once a batch is recorded.

        An active host may go on refusing URLs, since the engine checked its address before the seed came.
        Those are queued when the host is handed back, so that its address is checked anew.
        """
        refused = {
            visit.task.host_id
            for visit in batch.visits
            if visit.status is None and visit.reason is Reason.PRIVATE_ADDRESS
        }
        for host in self._named(refused):
            counts[recheck_key(host)] = 1
        hosts = {host for host in batch.retired if counts.pop(recheck_key(host), 0)}
        self._queue_private(self._named(hosts), counts, now)

    def _named(self, hosts: Collection[int]) -> list[int]:
        if not self._settings._trusts_seeds:
            return []
        sql = "SELECT h.id, h.name, h.domain FROM v CROSS JOIN hosts h WHERE h.id = v.id"
        rows = self._db.query_each("id INTEGER", sql, [(host,) for host in hosts])
        self._directory.load_domain_scopes({domain for _, _, domain in rows})
        return [host for host, name, domain in rows if self._directory.domain_scopes[domain].names(name)]

    def _queue_private(self, hosts: list[int], counts: Counts, now: float) -> None:
        on_hosts, keys = f"u.host IN (SELECT id FROM v) AND {_PRIVATE}", [(host,) for host in hosts]
        # Links are judged again, as the scope may have narrowed since they were queued.
        sql = f"{_JUDGED} WHERE {on_hosts} AND seed = 0 AND purpose = 'page'"
        self._judge(self._db.query_each("id INTEGER", sql, keys), counts, now)
        others = self._db.query_each(
            "id INTEGER", f"SELECT id, host, purpose FROM urls u WHERE {on_hosts}", keys
        )
        for _, _, purpose in others:
            counts.move(purpose, Outcome.SKIPPED, Reason.PRIVATE_ADDRESS, -1)
            counts.move(purpose, Outcome.QUEUED, None, 1)
        counts["pending"] += len(others)
        sql = "UPDATE urls SET outcome = 'queued', reason = NULL, detail = NULL, due = 0 FROM v WHERE urls.id = v.id"
        self._db.execute_each("id INTEGER", sql, [row[:1] for row in others])
        wake(self._db, {host for _, host, _ in others}, now)

    def _scan(self, judged: str, queued: str, counts: Counts, now: float) -> None:
        """One pass over all URLs, which judges again those that meet one condition and queues the others."""
        select = _JUDGED.replace(" FROM urls", f", {judged} FROM urls")
        sql, last = f"{select} WHERE u.id > ? AND ({judged} OR {queued}) ORDER BY u.id LIMIT {_STEP}", 0
        while rows := self._db.query(sql, last):
            self._directory.trim()
            self._judge([row[:-1] for row in rows if row[-1]], counts, now)
            lifted = {row[0]: row[1] for row in rows if not row[-1]}
            forget = "DELETE FROM attempts WHERE url_id IN (SELECT id FROM v)"
            self._db.execute_each("id INTEGER", forget, [(url_id,) for url_id in lifted])
            queue_ids(self._db, lifted, counts, now)
            last = rows[-1][0]

    def _judge(self, rows: list[Any], counts: Counts, now: float) -> None:
        self._directory.load_domain_scopes({row[2] for row in rows})
        updates, woken = [], set()
        for url_id, host, domain, url, depth, streak, purpose, outcome, reason, extra, *rest in rows:
            priority, rank, hops = rest
            found = Candidate(
                url,
                depth,
                None,
                FoundBy.REQUEST if extra else FoundBy.LINK,
                streak,
                max(-rank, 0.0),
                hops=hops,
            )
            self._admission.judge(found, domain)
            fate = Outcome.SKIPPED if found.reason else Outcome.QUEUED
            counts.move(purpose, outcome, reason, -1)
            counts.move(Purpose.PAGE, fate, found.reason, 1)
            counts["pending"] += (fate is Outcome.QUEUED) - (outcome == Outcome.QUEUED)
            order = priority if extra else found.priority, self._admission.rank(found)
            due = None if found.reason else 0.0
            updates.append((url_id, found.purpose, fate.value, found.reason, found.detail, due, *order))
            if not found.reason:
                woken.add(host)
        self._db.execute_each(
            "id INTEGER, purpose TEXT, outcome TEXT, reason TEXT, detail TEXT, due REAL, priority INTEGER, rank REAL",
            """UPDATE urls SET purpose = v.purpose, outcome = v.outcome, reason = v.reason, detail = v.detail,
            due = v.due, priority = v.priority, rank = v.rank FROM v WHERE urls.id = v.id""",
            updates,
        )
        wake(self._db, woken, now)
