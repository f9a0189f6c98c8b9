"""The figures as one HTML page, which loads nothing and runs no script."""

from __future__ import annotations

import time
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

from skitter._analysis.report.charts import bar, depth_columns, growth
from skitter._analysis.report.figures import SHOWN, Figures, Listing
from skitter._analysis.report.markup import Markup, link, short, table, tag
from skitter._model.reasons import Reason
from skitter._model.version import VERSION
from skitter._model.wording import in_bytes

POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"

_TONES = {"fetched": "good", "failed": "bad", "skipped": "idle", "redirected": "warn"}
_MEANINGS = {reason.value: reason.meaning for reason in Reason}


class Live(NamedTuple):
    """What only the running process knows."""

    counts: dict[str, int]
    limit: str | None
    in_flight: int
    hosts: int
    parser_backlog: int
    # Each output's name, lag and outage.
    outputs: list[tuple[str, int, str | None]]


def page_of(
    figures: Figures,
    live: Live | None = None,
    *,
    policy: str = POLICY,
    head: str = "",
    top: Markup | None = None,
) -> str:
    """`head` is HTML to add to the head, `top` goes under the header, and `policy` must allow what they load."""
    status = figures.status
    name = short(status.seeds[0] if len(status.seeds) == 1 else status.state)
    stage = "running" if live else "complete" if status.complete else "incomplete"
    verdict = tag("strong", stage.capitalize(), class_="warn" if stage == "incomplete" else "good")
    about = f" · {status.state} · read at {_moment(figures.read_at)} UTC · Skitter {VERSION}"
    counts = {n: getattr(status, n) for n in ("pages", "items", "queued", "redirected", "failed", "skipped")}
    counts |= live.counts if live else {}
    tiles = {n.capitalize(): f"{number:,}" for n, number in counts.items() if number or n != "items"}
    tiles["On disk"] = in_bytes(figures.size)
    sections = [*_running(figures, live), *_pages(figures), *_hosts(figures), *_lists(figures, live)]
    body = tag(
        "body",
        tag("header", tag("h1", name), tag("p", verdict, about)),
        top,
        tag("dl", *(tag("div", tag("dt", label), tag("dd", value)) for label, value in tiles.items())),
        tag("main", *sections),
    )
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f"{head}{tag('title', f'Skitter: {name}')}\n"
        f"<style>{files(__package__).joinpath('style.css').read_text()}</style></head>\n{body}</html>\n"
    )


def _section(title: str, content: Markup | None, *notes: str | None, wide: bool = False) -> Markup:
    remarks = (tag("p", note) for note in notes if note)
    if content is None:
        # With nothing to show, it takes a small tile at the end.
        return tag("section", tag("h2", title), tag("p", "None found."), *remarks, class_="empty")
    return tag("section", tag("h2", title), content, *remarks, class_="wide" if wide else "")


def _running(figures: Figures, live: Live | None) -> Iterator[Markup]:
    if live:
        rows: list[tuple[object, object]] = [
            ("Pace set by", live.limit or "nothing yet"),
            ("Requests in flight", live.in_flight),
            ("Active hosts", live.hosts),
            ("Waiting for a parser", live.parser_backlog),
        ]
        for label, lag, outage in live.outputs:
            rows.append(("Output", f"{label}: {lag:,} behind" + (f"; away: {outage}" if outage else "")))
        yield _section("This process", table({"": "word", "Now": "text"}, rows))
    if workers := figures.status.workers:
        shares = ((worker.name, worker.pages, worker.shards) for worker in workers)
        yield _section("Workers", table({"Worker": "text", "Pages": "number", "Shards": "number"}, shares))
    if postponed := figures.status.postponed:
        causes = ((host.host, short(host.detail)) for host in postponed)
        yield _section("Postponed hosts", table({"Host": "text", "Cause": "text"}, causes), wide=True)


def _pages(figures: Figures) -> Iterator[Markup]:
    sample, times = figures.caveats.get("pages"), figures.fetch_times
    if times:
        chart = growth(times, max(figures.status.pages, len(times)))
        yield _section("Pages over time", chart, sample, wide=True)
    fates = [
        (outcome, reason, number)
        for outcome, reasons in figures.outcomes.items()
        for reason, number in reasons.items()
    ]
    most = max((number for *_, number in fates), default=0)
    rows = [
        (_fate(outcome, reason), bar(number, most, _TONES.get(outcome, "")), number)
        for outcome, reason, number in fates
    ]
    outcomes = table({"Outcome": "text", "": "bar", "URLs": "number"}, rows)
    yield _section("Outcomes and reasons", outcomes if rows else None)
    if not figures.types:
        return
    yield _section("Depth", depth_columns(figures.depths), "Pages by links from a seed.", sample)
    types = figures.types.most_common(SHOWN)
    if rest := figures.types.total() - sum(number for _, number in types):
        types.append(("others", rest))
    most = max(number for _, number in types)
    rows = [(tag("span", short(name or "unknown")), bar(number, most), number) for name, number in types]
    yield _section("Content types", table({"Type": "text", "": "bar", "Pages": "number"}, rows), sample)


def _fate(outcome: str, reason: str) -> Markup:
    meaning = tag("small", _MEANINGS[reason]) if reason in _MEANINGS else None
    return tag("div", f"{outcome}: {reason}" if reason else outcome, meaning)


def _hosts(figures: Figures) -> Iterator[Markup]:
    sample = figures.caveats.get("hosts")
    if figures.largest.total > 1:
        hosts = figures.largest.rows
        sizes = ((host.name, bar(host.pages, hosts[0].pages), host.pages) for host in hosts)
        content = table({"Host": "text", "": "bar", "Pages": "number"}, sizes)
        yield _section("Largest hosts", content, _rest(figures.largest, "hosts", sample))
    if hosts := figures.slowest:
        paces = ((h.name, bar(h.latency, hosts[0].latency), _time(h.latency), _time(h.delay)) for h in hosts)
        columns = {"Host": "text", "": "bar", "Latency": "number", "Delay": "number"}
        yield _section("Slowest hosts", table(columns, paces), sample)
    pauses = [(host.name, host.throttled, host.requests) for host in figures.throttled]
    content = table({"Host": "text", "Throttled": "number", "Requests": "number"}, pauses)
    yield _section("Most throttled hosts", content if pauses else None, sample)


def _lists(figures: Figures, live: Live | None) -> Iterator[Markup]:
    caveats = figures.caveats
    changes = [(tag("div", link(url), tag("small", _moment(at))), c) for c, url, at in figures.changes.rows]
    totals = ", ".join(f"{number:,} {change}" for change, number in figures.change_counts.items())
    note = _rest(figures.changes, "changes", caveats.get("changes"))
    content = table({"Page": "text", "Change": "word"}, changes)
    yield _section("Changes", content if changes else None, totals, note)
    broken = [
        (_pair(target, "on ", source), str(status if status and status >= 300 else reason), links)
        for target, status, reason, source, links in figures.broken.rows
    ]
    content = table({"Target": "text", "Fault": "word", "" if live else "Links": "number"}, broken)
    note = _rest(figures.broken, "broken", caveats.get("broken"))
    yield _section("Broken links", content if broken else None, note, wide=True)
    copies = [(_pair(url, "repeats ", other), kind) for url, other, kind in figures.duplicates.rows]
    note = _rest(figures.duplicates, "duplicates", caveats.get("duplicates"))
    yield _section(
        "Duplicates", table({"Page": "text", "Kind": "word"}, copies) if copies else None, note, wide=True
    )
    top = [
        (tag("div", link(url, title), tag("small", short(url))), bar(links, figures.top[0][2]), links)
        for url, title, links in figures.top
    ]
    content = table({"Page": "text", "": "bar", "Linked from": "number"}, top)
    yield _section("Top pages", content if top else None, caveats.get("top"), wide=True)


def _pair(url: str, relation: str, other: str | None) -> Markup:
    return tag("div", link(url), tag("small", relation, link(other)) if other else None)


def _rest(listing: Listing, kind: str, caveat: str | None) -> str | None:
    shown = f"{len(listing.rows):,} of {listing.total:,}." if len(listing.rows) < listing.total else None
    remarks = " ".join(filter(None, [shown, caveat]))
    return f"{remarks} For all: skitter export {kind}" if remarks else None


def _time(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def _moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(at))
