"""Bringing a state and this run's settings into agreement, before the first request."""

from __future__ import annotations

import logging
from enum import StrEnum

from skitter._frontier import leasing, matches
from skitter._frontier.frontier import Frontier
from skitter._frontier.old_pages import screen_stored_pages
from skitter._frontier.requeue import Requeue
from skitter._frontier.stored_actions import skip_stored_actions
from skitter._job.owed_changes import OwedChanges
from skitter._model.errors import UsageError
from skitter._model.reasons import Reason
from skitter._settings.settings import BROWSER_SETTINGS, SETTINGS, Settings, given, layered, memory_of
from skitter._store import upkeep
from skitter._store.database import Database
from skitter._store.ledger import Counts, Facts, read_counts, read_facts, write_facts
from skitter._store.reader import Reader

log = logging.getLogger("skitter")

_SHOWN_SEEDS = 10


class Mode(StrEnum):
    CRAWL = "crawl"
    REFRESH = "refresh"
    CHECK = "check"


def remembered(facts: Facts, own: Settings) -> Settings:
    """This run's settings over those that the state remembers."""
    memory = dict(facts.settings)
    if own.select and list(own.select) != memory.get("select"):
        # New selectors replace the old as a whole, and bring fields of their own.
        memory.pop("each", None)
        memory.pop("fields", None)
    if memory.get("links") != "none":
        # A folder knows by itself whether its links are local, and this run may write none.
        memory.pop("links", None)
    if own.save_files:
        # Remembered, or a refresh that saves nothing would find those files gone.
        memory.setdefault("unreadable", True)
    if memory.get("render") == "never" and own.render != "never":
        del memory["render"]
    settings = layered(Settings(**memory), own)
    if settings.min_revisit > settings.max_revisit:
        # The bound that this run sets wins over a remembered one.
        is_min = "min_revisit" in memory_of(own)
        kept, moved = ("min_revisit", "max_revisit") if is_min else ("max_revisit", "min_revisit")
        log.warning("the remembered %s is changed to match %s", SETTINGS[moved].flag, SETTINGS[kept].flag)
        settings = layered(settings, Settings(**{moved: getattr(settings, kept)}))
    return settings


def settle_facts(db: Database, mode: Mode, settings: Settings, seeds: list[str], proxied: bool) -> Facts:
    """The facts as this run will leave them. Raises if it cannot go on from the stored crawl."""
    facts, is_begun = read_facts(db), read_counts(db)["last_page"] > 0
    in_use = {
        "header": settings.header,
        "user": settings.user,
        "login": settings.login,
        "client_cert": settings.client_cert,
        "cookie": settings.cookie or settings.cookie_jar,
        "proxy": settings.proxy_file or (settings.proxy and proxied),
        "parse": settings.parse,
        "steps": settings.steps,
        "on_page": settings.on_page,
    }
    _check_browser_settings(facts, settings, is_begun and mode is Mode.CRAWL)
    missing = [name for name in facts.withheld if not in_use[name]] if is_begun else []
    missing = [name for name in missing if name not in BROWSER_SETTINGS]
    if "proxy" in missing and not proxied and not settings.proxy:
        raise UsageError(
            "this crawl went through a proxy, which is not remembered", "pass --proxy again, or --proxy none"
        )
    if "parse" in missing:
        raise UsageError(
            "this crawl was made with a parse function", "pass it again, or start over with --fresh"
        )
    was_parsed_by = facts.settings.get("parse", settings.parse) if "parse" in facts.withheld else None
    is_another = was_parsed_by is None or (
        isinstance(settings.parse, str) and settings.parse != was_parsed_by
    )
    if is_begun and settings.parse and is_another:
        raise UsageError("the stored pages did not go through this parse function", "start over with --fresh")
    for name in missing:
        if name != "proxy":
            log.warning("this crawl was made with %s, which is not remembered", SETTINGS[name].flag)
    facts.withheld = [
        name for name, value in in_use.items() if value or (name in missing and name != "proxy")
    ]
    facts.seeds = list(dict.fromkeys([*facts.seeds, *seeds[:_SHOWN_SEEDS]]))[:_SHOWN_SEEDS]
    if mode is not Mode.REFRESH:
        facts.checks_links = mode is Mode.CHECK
    # The fields of a refresh or a check are not those of the crawl.
    own_fields = {} if mode is Mode.CRAWL else {"fields": facts.settings.get("fields", ())}
    facts.settings = memory_of(settings) | own_fields
    return facts


def _check_browser_settings(facts: Facts, settings: Settings, keeps_pages: bool) -> None:
    """Pages that lack their steps would look like any others."""
    for name in BROWSER_SETTINGS:
        flag, value = SETTINGS[name].flag, getattr(settings, name)
        if name in facts.withheld and name not in given(settings):
            hint = f"pass it again, or go on without it by {flag} none"
            raise UsageError(f"this crawl was made with {flag}, which is not remembered", hint)
        is_new = name not in facts.withheld and value != getattr(Settings(**facts.settings), name)
        if value and is_new and keeps_pages:
            log.warning("the stored pages did not go through this %s; pass --fresh to fetch them again", flag)


def begin(
    frontier: Frontier,
    mode: Mode,
    settings: Settings,
    facts: Facts,
    sources: list[str],
    owed: OwedChanges | None,
) -> int:
    """Queue what this run has to do besides its seeds, and store the facts, in one transaction.

    Returns the last entry of the log that is not for its outputs.
    """
    db, requeue = frontier.db, frontier.requeue
    with frontier.writing(is_opening=True) as counts:
        now, stored = db.now(), read_facts(db)
        before, after = Settings(**stored.settings), Settings(**facts.settings)
        changed = {name for name in SETTINGS if getattr(before, name) != getattr(after, name)}
        leasing.recall_postponed(db, now + settings.max_wait)
        if counts["last_url"]:
            requeue.adopt(changed, counts, now)
        if counts["last_page"] and changed & {"each", "select"}:
            _scrape_again(db, settings, counts)
        if counts["last_page"] and "next" in changed and settings.next:
            _find_next_pages(db, requeue, settings, counts, now)
        if settings.select or settings.parse:
            matches.Matches(settings).count_stored(db, counts)
        if "item_key" in changed or (settings.item_key and changed & {"each", "select"}):
            _key_again(frontier, counts, now)
        # What a crawl left unsettled is part of what the pass is compared with.
        while frontier.keyed and mode is not Mode.CRAWL and not stored.refreshing:
            if not frontier.keyed.step(counts, now):
                break
        if not counts["screened"]:
            screen_stored_pages(db, counts["pages"])
            skip_stored_actions(db, settings, counts)
            counts["screened"] = 1
        for source in sources:
            counts.set_loading(source, True)
        if settings.resend_posts:
            requeue.unanswered_posts(counts, now)
        if settings.retry_failed:
            requeue.failed(counts, now)
        elif not counts["last_page"] and not counts.has_work:
            requeue.without_pages(counts, now)
        facts.refreshing, facts.refreshed_at, facts.reported = (
            stored.refreshing,
            stored.refreshed_at,
            stored.reported,
        )
        goes_on = counts.has_work and stored.checks_links
        if owed and owed.is_of_closed_pass(stored):
            log.info("this command was cut short in the last pass, and now writes that pass's changes")
        elif mode is Mode.REFRESH or (mode is Mode.CHECK and counts["last_page"] and not goes_on):
            _open_pass(requeue, mode, settings, facts, counts, now)
        requeue.turned_away(Reason.LOGIN_REQUIRED, counts, now)
        # In a pass, walls wait for the next one. Otherwise a site with many could keep it open for ever.
        if not facts.refreshing:
            requeue.turned_away(Reason.CHALLENGE, counts, now)
        write_facts(db, facts)
        return owed.begin(db, facts) if owed else facts.reported * (mode is Mode.REFRESH)


def _open_pass(
    requeue: Requeue, mode: Mode, settings: Settings, facts: Facts, counts: Counts, now: float
) -> None:
    """Start a pass over the known URLs, or join the one that was cut short."""
    by_schedule = mode is Mode.REFRESH and (settings.due or settings.watch)
    # A watch never closes its pass, and one that followed the schedule cannot stand for a visit to every URL.
    is_new = not facts.refreshing or (counts["pass_by_schedule"] and not by_schedule)
    if is_new:
        facts.refreshing, facts.refreshed_at = True, now
    if is_new or (by_schedule and not counts.has_work):
        matches.begin_pass(counts)
    if by_schedule:
        requeue.revisits.due(counts, now, sitemaps=True)
    elif is_new:
        requeue.revisits.everything(counts, now, unread=mode is Mode.CHECK)
    counts["pass_by_schedule"] = int(by_schedule)


def end_refresh(db: Database, settings: Settings, begun_at: float, reported: bool) -> None:
    """Close the pass, so that the next refresh starts a new one. Another worker may have begun that already."""
    with db.transaction():
        facts = read_facts(db)
        if facts.refreshed_at != begun_at:
            return
        facts.refreshing = False
        if reported:
            facts.reported = read_counts(db)["last_change"]
        upkeep.prune(db, settings.keep_changes, facts.reported)
        write_facts(db, facts)


def _key_again(frontier: Frontier, counts: Counts, now: float) -> None:
    """Another key, or other selectors, start from the stored items, and are no change."""
    from skitter._frontier import key_index

    key_index.clear(frontier.db, counts)
    if frontier.keyed and counts["items"]:
        log.info("reading the keys of the stored items: %s", f"{counts['items']:,}")
    while frontier.keyed and frontier.keyed.step(counts, now, is_baseline=True):
        pass


def _scrape_again(db: Database, settings: Settings, counts: Counts) -> None:
    """New selectors apply to the stored pages too, with no request."""
    from skitter._analysis.items import scrape_stored

    if settings.parse or not settings.bodies:
        raise UsageError(
            "the selectors differ from those that the stored items came from", "start over with --fresh"
        )
    upkeep.replace_items(db, counts, scrape_stored(Reader(db), settings))


def _find_next_pages(db: Database, requeue: Requeue, settings: Settings, counts: Counts, now: float) -> None:
    from skitter._analysis.items import next_of_stored

    if not settings.bodies:
        raise UsageError(
            "a new --next needs the bodies, which --no-bodies did not keep", "start over with --fresh"
        )
    requeue.next_pages(next_of_stored(Reader(db), settings, counts), counts, now)
