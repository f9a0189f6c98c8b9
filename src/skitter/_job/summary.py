"""How a run ended, with whatever its user should know about it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from skitter._analysis.log import Log
from skitter._analysis.status import Status, status_of
from skitter._frontier.pagers import IN_PAGER
from skitter._job.opening import Mode
from skitter._job.scrape_notes import ScrapeMonitor, scrape_notes
from skitter._job.seeds import SeedFeed
from skitter._model.reasons import Outcome, Reason, told
from skitter._model.text import redact
from skitter._model.urls import host_of
from skitter._model.wording import amount
from skitter._policy.breakage import drops
from skitter._policy.fates import SCRIPT_BUILT
from skitter._settings.settings import Settings
from skitter._store import keyed
from skitter._store.ledger import Counts
from skitter._store.reader import Reader, UrlRow


@dataclass(frozen=True, kw_only=True)
class Summary(Status):
    """The crawl's status, and what this run did.

    `stopped_by` is "max_pages", "max_time", "stop" or None. `problem` and `hint` say why there is no page.
    """

    elapsed: float
    new_pages: int
    changes: dict[str, int]
    stopped_by: str | None
    undelivered: tuple[str, ...]
    notes: tuple[str, ...]
    problem: str | None
    hint: str | None


@dataclass(frozen=True, kw_only=True)
class RunEnd:
    """What only the run knows. The rest of its summary is read from the state."""

    mode: Mode
    counts_before: Counts
    stopped_by: str | None
    elapsed: float
    undelivered: list[str]
    seeds: SeedFeed
    log: Log
    monitor: ScrapeMonitor | None
    # The outputs of a keyed crawl that get their items only at its end.
    unwritten: list[str]


def summarise(reader: Reader, settings: Settings, run: RunEnd) -> Summary:
    status, counts = status_of(reader, run.seeds.stored), reader.counts()
    notes = [
        *_notes_on_seeds(status, run.seeds.bad),
        *_notes_on_pages(reader, settings, run, status, counts),
        *_notes_on_items(reader, settings, run, status, counts),
    ]
    is_empty = not status.pages and not status.items and not counts["last_page"] and run.stopped_by != "stop"
    problem, hint = _why_none(reader, settings, status) if is_empty else (None, None)
    if run.mode is Mode.CHECK and status.failed:
        status = _without_excused(reader, status)
    return Summary(
        **vars(status),
        elapsed=run.elapsed,
        new_pages=sum(counts[name] - run.counts_before[name] for name in ("pages", "superseded")),
        changes=_changes(reader, run.log) if run.mode is Mode.REFRESH else {},
        stopped_by=run.stopped_by,
        undelivered=tuple(run.undelivered),
        notes=tuple(map(redact, notes)),
        problem=problem and redact(problem),
        hint=hint,
    )


def _notes_on_seeds(status: Status, bad_seeds: int) -> Iterator[str]:
    if bad_seeds:
        yield f"{amount(bad_seeds, 'bad seed', 'was', 'were')} left out"
    for source in status.unread_seeds:
        yield f"not all the seeds in {source} are stored; give that again, if only as an empty file"


def _notes_on_pages(
    reader: Reader, settings: Settings, run: RunEnd, status: Status, counts: Counts
) -> Iterator[str]:
    mode, before = run.mode, run.counts_before
    if posts := status.reasons.get(Reason.UNCONFIRMED_POST):
        yield f"{amount(posts, 'POST', 'was', 'were')} not sent again; {Reason.UNCONFIRMED_POST.hint}"
    if status.pages == 1 and status.complete and mode is Mode.CRAWL and Reason.FILTERED not in status.reasons:
        yield from _why_only_one(reader, settings, counts)
    if Reason.TRAP in status.reasons and counts["last_url"] > before["last_url"]:
        for first in islice(reader.urls("reason = 'trap'"), 1):
            cut = f"{status.reasons[Reason.TRAP]:,} URLs were cut as traps, such as {first.url[:200]}"
            yield f"{cut} ({first.detail}); {Reason.TRAP.hint}"
    for reason in (Reason.LOGIN_REQUIRED, Reason.CHALLENGE):
        if status.pages and mode is not Mode.CHECK and (number := status.reasons.get(reason)):
            for example in islice(reader.urls(f"reason = '{reason}'"), 1):
                which = f"{amount(number, 'URL')} gave no page, such as {example.url[:200]}"
                yield f"{which}: {reason.meaning}; {reason.hint}"
    if baselines := counts["baselines"] - before["baselines"]:
        yield (
            f"{amount(baselines, 'page', 'has', 'have')} a new baseline: the extractor was upgraded, "
            "and --no-bodies kept nothing to read again; changes are reported from the next refresh on"
        )


def _notes_on_items(
    reader: Reader, settings: Settings, run: RunEnd, status: Status, counts: Counts
) -> Iterator[str]:
    if (settings.select or settings.next) and status.pages:
        from skitter._analysis.items import selector_faults

        yield from selector_faults(reader, settings)
    dropped = []
    if run.monitor:
        dropped = run.monitor.lasting()
    elif run.mode is Mode.REFRESH:
        dropped = drops(settings, counts)
    if dropped and _has_lost_pagers(reader, settings, run.counts_before, counts):
        yield f"--next {settings.next} matched nothing in this pass, so the pages that it led to are gone"
    yield from scrape_notes(settings, counts, dropped)
    if run.unwritten:
        yield "with --item-key, the items are written when the crawl ends; export items gives those so far"


def _has_lost_pagers(reader: Reader, settings: Settings, before: Counts, counts: Counts) -> bool:
    left = [c.reasons(Outcome.SKIPPED).get(Reason.LEFT_PAGER, 0) for c in (before, counts)]
    return bool(settings.next) and left[0] < left[1] and not any(reader.urls(f"u.{IN_PAGER}"))


def _changes(reader: Reader, log: Log) -> dict[str, int]:
    if log.by_key:
        return keyed.count_changes(reader.db, log.floor)
    return dict(Counter(change.change for change in reader.changes(log.floor)))


def _without_excused(reader: Reader, status: Status) -> Status:
    from skitter._analysis.broken import excused_failures

    excused = excused_failures(reader)
    # The other reasons say why a target is unverified, but "an error status" would call it broken.
    reasons = Counter(status.reasons) - Counter({Reason.HTTP_STATUS.value: excused[Reason.HTTP_STATUS]})
    return replace(status, failed=status.failed - excused.total(), reasons=dict(reasons))


def _why_none(reader: Reader, settings: Settings, status: Status) -> tuple[str, str | None]:
    ended = next(reader.urls("u.seed = 1 AND u.reason IS NOT NULL"), None)
    if ended and ended.reason:
        return _told(ended), _way_in(ended, settings) or Reason(ended.reason).hint_for(ended.detail) or None
    for host in status.postponed:
        return f"{host.host}: {host.detail}", Reason(
            host.reason
        ).hint or "check the address, then run it again"
    if status.queued:
        return "the time ran out first", "run the same command to go on"
    if other := next(reader.urls("u.reason IS NOT NULL"), None):
        return _told(other), Reason(str(other.reason)).hint_for(other.detail) or None
    return ("the seeds lead to no page" if reader.counts().is_begun else "there is no valid seed"), None


def _way_in(seed: UrlRow, settings: Settings) -> str | None:
    """What to try when a seed, or the place where it lands, turns us away."""
    if seed.reason == Reason.TLS and "wrong version number" in (seed.detail or ""):
        return "this port does not speak https; write the seed with http://"
    if seed.status not in (401, 403):
        return None
    if not (settings.user or settings.header or settings.cookie):
        return "if it needs a login, pass -u, -b or -H"
    if seed.via and host_of(seed.via) != host_of(seed.url):
        return "-u, -H and -b NAME=VALUE do not follow a redirect to another host; make this URL the seed"
    return "check the login, cookies or headers that you gave"


def _told(row: UrlRow) -> str:
    return told(row.url, Reason(str(row.reason)), row.status, row.detail)


def _why_only_one(reader: Reader, settings: Settings, counts: Counts) -> list[str]:
    if settings.depth == 0 or settings.max_pages == 1 or not settings.follow:
        return []
    page = next(reader.urls("u.page IS NOT NULL"))
    causes = [f"the seed redirects to {page.url}"] if page.via else []
    if page.detail == SCRIPT_BUILT:
        causes.append("it looks script-built, so try --render auto --fresh")
    for reason, number in (counts.reasons(Outcome.SKIPPED) | counts.reasons(Outcome.FAILED)).items():
        hint = Reason(reason).hint_for(
            next((row.detail for row in reader.urls(f"reason = '{reason}'")), None)
        )
        causes.append(
            f"{amount(number, 'link')} left out: {Reason(reason).meaning}" + (f" ({hint})" if hint else "")
        )
    if not causes and (settings.select or settings.parse):
        # Scraping one page, or one answer of an API, is an everyday job.
        return []
    return ["only one page: " + "; ".join(causes or ["it links to no other"])]
