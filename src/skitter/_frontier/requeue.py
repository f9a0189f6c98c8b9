"""Putting known URLs back in the queue: for new settings or seeds, for a retry, or for a refresh."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from math import inf
from typing import Any

from skitter._frontier.admission import REFUSALS, Admission, Candidate, FoundBy, recheck_key, wake
from skitter._frontier.directory import Directory
from skitter._frontier.pagers import IN_PAGER, Pagers
from skitter._model.batches import batches
from skitter._model.exchange import Batch
from skitter._model.packing import unpack
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import LinkSet, Purpose
from skitter._model.urls import fingerprint, host_of
from skitter._policy.pagers import AWAITED, NEXT
from skitter._settings.settings import Settings
from skitter._store.database import Database
from skitter._store.ledger import Counts
from skitter._store.reader import Reader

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
_IS_POST = """coalesce(extra, '') LIKE '["POST"%'"""
_REVISITABLE = f"""(outcome IN ('fetched', 'redirected', 'failed') OR page IS NOT NULL
    OR reason IN ('robots', 'rate_limited', 'robots_unavailable', 'challenge', 'login_required'))
    AND coalesce(reason, '') <> 'action' AND NOT {_IS_POST}"""
# Only --resend-posts queues these again.
_MAY_HAVE_ARRIVED = f"""({_IS_POST}
    AND coalesce(reason, '') IN ('unconfirmed_post', 'timeout', 'network', 'truncated'))"""
# A changed setting alone is no reason to send any of these again.
_WAS_POSTED = f"({_MAY_HAVE_ARRIVED} OR {_IS_POST} AND status IS NOT NULL)"
_UNREAD = (Reason.MEDIA, Reason.UNSUPPORTED, Reason.PRIVATE_ADDRESS, Reason.PROXY)
_JUDGED = """SELECT u.id, u.host, h.domain, u.url, u.depth, u.streak, u.purpose, u.outcome, u.reason, u.extra,
    u.priority, u.rank, u.hops FROM urls u JOIN hosts h ON h.id = u.host"""
_REASON = 8
_PRIVATE = "u.reason = 'private_address' AND u.due IS NULL"
_STEP = 5000
# What has no schedule of its own, such as a 404 or a sitemap, is asked for once a day.
UNSCHEDULED_REVISIT = 86400


def is_revisitable(db: Database, url_id: int) -> bool:
    return bool(db.query(f"SELECT 1 FROM urls WHERE id = {url_id:d} AND {_REVISITABLE}"))


def _may_hold_items(host: int) -> str:
    """A host's pages that have items, or have changed and so may have had some, and the pages that led to them."""
    holders = f"""FROM urls h WHERE h.host = {host:d} AND coalesce(
        (SELECT 1 FROM item_keys WHERE url_id = h.id LIMIT 1),
        (SELECT 1 FROM changes WHERE url_id = h.id LIMIT 1)) = 1"""
    # An awaited page is visited only if its pager leads to it.
    is_visitable = f"{_REVISITABLE} AND streak <> {AWAITED}"
    return f"id IN (SELECT h.id {holders} UNION SELECT h.parent {holders}) AND {is_visitable}"


def _sql_list(reasons: Collection[Reason]) -> str:
    return ", ".join(f"'{reason}'" for reason in sorted(reasons))


class Requeue:
    def __init__(self, db: Database, directory: Directory, admission: Admission, settings: Settings) -> None:
        self._db = db
        self._directory = directory
        self._admission = admission
        self._settings = settings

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
            judged.append(f"reason IN ({_sql_list(REFUSALS - {Reason.NOFOLLOW})})")
            judged.append("outcome = 'queued' AND seed = 0 AND purpose = 'page'")
        if judged or lifted:
            queued = f"u.due IS NULL AND reason IN ({_sql_list(lifted) or 'NULL'}) AND NOT {_WAS_POSTED}"
            self._scan(" OR ".join(judged) or "false", queued, counts, now)
        if "follow" in changed and self._settings.follow:
            self._db.execute(f"UPDATE urls SET visited_depth = {1 << 40} WHERE outcome = 'fetched'")
            self.deepen(counts, now)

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
        self._queue(f"reason = '{reason}'", counts, now)

    def failed(self, counts: Counts, now: float) -> None:
        self._queue(f"outcome = 'failed' AND NOT {_MAY_HAVE_ARRIVED}", counts, now)

    def unanswered_posts(self, counts: Counts, now: float) -> None:
        self._queue(_MAY_HAVE_ARRIVED, counts, now)

    def without_pages(self, counts: Counts, now: float) -> None:
        """A crawl that got nothing is tried again from the start, since the user has likely fixed the cause."""
        self._queue(
            f"(outcome = 'failed' OR reason = 'robots' AND seed = 1) AND NOT {_WAS_POSTED}", counts, now
        )

    def everything(self, counts: Counts, now: float, unread: bool = False) -> None:
        """With `unread`, also the targets that give no page, such as downloads: a link to one can break too."""
        self._revisit(_REVISITABLE, counts, now, is_new_pass=True)
        if unread:
            self._queue(f"reason IN ({_sql_list(_UNREAD)})", counts, now)

    def due(self, counts: Counts, now: float, sitemaps: bool) -> float | None:
        """Queue what the schedule says is due. Returns when the next URL will be."""
        low, high = self._settings.min_revisit, self._settings.max_revisit
        # Such a visit was made before the clock was set back.
        self._db.execute("UPDATE urls SET visited_at = ? WHERE visited_at > ?", now, now + 1)
        interval = f"coalesce(revisit, {UNSCHEDULED_REVISIT})"
        bounded = f"CASE WHEN {interval} < {low} THEN {low} WHEN {interval} > {high} THEN {high} ELSE {interval} END"
        always = " OR purpose = 'sitemap'" if sitemaps else ""
        self._revisit(f"{_REVISITABLE} AND (visited_at + {bounded} <= {now}{always})", counts, now)
        sql = f"SELECT min(visited_at + {bounded}) FROM urls WHERE due IS NULL AND {_REVISITABLE}"
        sql += f" AND streak <> {AWAITED}" if self._settings.next else ""
        next_due: float | None = self._db.query(sql)[0][0]
        return next_due

    def _revisit(self, condition: str, counts: Counts, now: float, is_new_pass: bool = False) -> None:
        """A pager is read again from its first page."""
        if not self._settings.next:
            self._queue(condition, counts, now)
            return
        pagers = Pagers(self._db)
        # A first page waits for its pager's end, since it may start a second walk, or end the first one's cursors.
        busy = ",".join(map(str, () if is_new_pass else pagers.being_read())) or "0"
        self._queue(f"{condition} AND NOT {IN_PAGER} AND id NOT IN ({busy})", counts, now)
        if firsts := pagers.begin(condition, restarts=is_new_pass):
            counts["pagers_awaited"] = 1
            sql = (
                f"SELECT id, host FROM urls WHERE id IN (SELECT id FROM v) AND due IS NULL AND {_REVISITABLE}"
            )
            self._queue_ids(dict(self._db.query_each("id INTEGER", sql, [(i,) for i in firsts])), counts, now)

    def settle_pagers(self, counts: Counts, now: float) -> bool:
        """Call when no link is staged. True if anything was queued."""
        urls, is_open = Pagers(self._db).settle(_REVISITABLE, self._settings.follow, counts)
        counts["pagers_awaited"] = int(is_open)
        self._queue_ids(urls, counts, now)
        return bool(urls)

    def next_pages(self, found: Iterable[tuple[int, str | None]], counts: Counts, now: float) -> None:
        """Follow a new --next from the stored pages, each given by its URL's id."""
        for offers in batches(Pagers(self._db).relink(found), lambda offer: len(offer.url)):
            self._directory.trim()
            self._admission.admit(offers, counts, now)

    def modified(self, pages: Sequence[tuple[str, float]], counts: Counts, now: float) -> None:
        """Queue the pages that a sitemap says were changed since our visit."""
        sql = """SELECT u.id, u.host FROM v CROSS JOIN hosts h CROSS JOIN urls u WHERE h.name = v.host
            AND u.host = h.id AND u.key = v.key
            AND u.due IS NULL AND u.visited_at < v.at AND u.outcome IN ('fetched', 'failed')"""
        keys = [(host_of(url), fingerprint(url), at) for url, at in pages]
        self._queue_ids(dict(self._db.query_each("host TEXT, key BLOB, at REAL", sql, keys)), counts, now)

    def oldest_visit_for_items(self, host: int) -> float:
        """Among the pages to which an item of this host may have moved."""
        oldest = self._db.query(f"SELECT min(visited_at) FROM urls WHERE {_may_hold_items(host)}")[0][0]
        return inf if oldest is None else float(oldest)

    def pages_for_items(self, host: int, before: float, counts: Counts, now: float) -> None:
        """Queue those of them that were last visited `before`."""
        self._revisit(f"{_may_hold_items(host)} AND visited_at < {before!r}", counts, now)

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
            if visit.reason is Reason.PRIVATE_ADDRESS and visit.status is None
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

    def may_deepen(self, counts: Counts) -> bool:
        """The count `deepened` starts at 0, and a state of format 1 has not counted what became shallower."""
        return counts["deepened"] != counts["shallower"] + 1

    def deepen(self, counts: Counts, now: float) -> None:
        """Admit again the links of pages whose depth has gone down since they were fetched."""
        sql = """SELECT u.id, u.depth, u.location, l.links FROM urls u LEFT JOIN links l ON l.url_id = u.id
            WHERE u.id > ? AND u.depth < u.visited_depth ORDER BY u.id LIMIT 1000"""
        counts["deepened"] = 0
        while self.may_deepen(counts):
            counts["deepened"], last = counts["shallower"] + 1, 0
            while rows := self._db.query(sql, last):
                self._follow_again(rows, counts, now)
                last = rows[-1][0]

    def _follow_again(self, rows: list[Any], counts: Counts, now: float) -> None:
        sql = "UPDATE urls SET visited_depth = v.depth FROM v WHERE urls.id = v.id"
        self._db.execute_each("id INTEGER, depth INTEGER", sql, [row[:2] for row in rows])
        offers = [Candidate(location, depth, url_id) for url_id, depth, location, _ in rows if location]
        packed = Reader(self._db).packed_links([row[0] for row in rows if row[3] is None])
        for url_id, depth, _, links in rows:
            found = unpack(links, LinkSet) if (links := links or packed.get(url_id)) else LinkSet([], [])
            if self._settings.follow:
                offers += [Candidate(url, depth + 1, url_id) for url in found.follow if url != found.next]
            if found.next and self._settings.next:
                offers.append(Candidate(found.next, depth, url_id, streak=NEXT))
        self._directory.trim()
        self._admission.admit(offers, counts, now)

    def _queue(self, condition: str, counts: Counts, now: float) -> None:
        """Make the URLs due. They keep their outcome and reason until the next visit replaces them."""
        condition = f"due IS NULL AND {condition}"
        hosts = self._db.query(f"SELECT DISTINCT host FROM urls WHERE {condition}")
        if hosts:
            self._db.execute(f"DELETE FROM attempts WHERE url_id IN (SELECT id FROM urls WHERE {condition})")
            counts["pending"] += self._db.execute(f"UPDATE urls SET due = 0, attempts = 0 WHERE {condition}")
            wake(self._db, [host for (host,) in hosts], now)

    def _queue_ids(self, hosts_by_id: dict[int, int], counts: Counts, now: float) -> None:
        sql = "UPDATE urls SET due = 0, attempts = 0 FROM v WHERE urls.id = v.id"
        self._db.execute_each("id INTEGER", sql, [(url_id,) for url_id in hosts_by_id])
        counts["pending"] += len(hosts_by_id)
        wake(self._db, set(hosts_by_id.values()), now)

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
            self._queue_ids(lifted, counts, now)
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
