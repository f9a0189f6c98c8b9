"""The commands that read a stored crawl: status, explain, export, report and copy."""

from __future__ import annotations

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import skitter
from skitter._api.configure import configure
from skitter._model.errors import UsageError
from skitter._model.reasons import Reason
from skitter._model.text import printable, redact
from skitter._model.wording import amount
from skitter._settings.settings import Settings, given

if TYPE_CHECKING:
    from skitter._analysis.explain import Explanation

_STAGED = " of the queued are links that may yet prove known, or be skipped"


def status_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print JSON")


def run_status(arguments: Namespace, settings: Settings) -> int:
    settings = configure(settings, {})
    with skitter.open(settings.state, name=settings.name) as stored:
        now = stored.status()
    if arguments.json:
        print(json.dumps(asdict(now)))
        return 0
    lines = [f"{now.state}: {'complete' if now.complete else 'incomplete'}"]
    lines += [f"{'seed':<12}{seed}" for seed in now.seeds]
    for source in now.unread_seeds:
        lines.append(
            f"{'seeds':<12}not all of those in {source} are stored; unless a crawl is running, give them again"
        )
    for name in ("pages", "items", "queued", "staged", "redirected", "failed", "skipped"):
        if name not in ("items", "staged") or getattr(now, name):
            lines.append(f"{name:<12}{getattr(now, name):,}{_STAGED if name == 'staged' else ''}")
    for place, (reason, number) in enumerate(now.reasons.items()):
        lines.append(f"{'' if place else 'reasons':<12}{number:,} {reason}: {Reason(reason).meaning}")
    lines += [f"{'postponed':<12}{host.host}: {host.detail}" for host in now.postponed]
    for worker in now.workers:
        work = f"{amount(worker.pages, 'page')}, {amount(worker.shards, 'shard')}"
        lines.append(f"{'worker':<12}{worker.name}: {work}, since {worker.started_at}")
    print("\n".join(map(printable, lines)))
    return 0


def explain_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="The URL to ask about")
    parser.add_argument("--json", action="store_true", help="Print JSON")


def run_explain(arguments: Namespace, settings: Settings) -> int:
    settings = configure(settings, {})
    with skitter.open(settings.state, name=settings.name) as stored:
        answer = stored.explain(arguments.url)
    if arguments.json:
        print(json.dumps(asdict(answer)))
        return 0
    print(printable(redact(answer.url)))
    for label, text in _met(answer) if answer.outcome else _unmet(answer):
        if text:
            print(f"  {label:<16}{printable(redact(text))}")
    return 0


def _unmet(answer: Explanation) -> Iterator[tuple[str, str | None]]:
    yield "outcome", "never met: no seed, sitemap or fetched page has led to it"
    verdict = f"skipped, {answer.reason}: {answer.rule}" if answer.reason else "fetched"
    yield "if linked", f"it would be {verdict}"
    yield "to fetch it", answer.hint
    yield from (("did you mean", url) for url in answer.similar)


def _met(answer: Explanation) -> Iterator[tuple[str, str | None]]:
    yield "outcome", ", ".join(str(part) for part in (answer.outcome, answer.status, answer.reason) if part)
    yield "why" if answer.reason else "note", answer.rule
    yield "leads to", answer.location
    yield "duplicate of", answer.duplicate_of
    yield "depth", "0, a seed" if answer.seed else str(answer.depth)
    for step, url in enumerate(reversed(answer.trail)):
        yield "  from" if step else "linked from", url
    yield from (("redirected from", url) for url in reversed(answer.redirected_from))
    for number, attempt in enumerate(answer.attempts, 1):
        result = " ".join(str(part) for part in (attempt.status or attempt.reason, attempt.detail) if part)
        yield f"attempt {number}", f"{attempt.at}  {result}"
    if answer.postponed:
        yield "postponed", f"{answer.postponed.host}: {answer.postponed.detail}"
    yield "next visit", answer.next_visit
    yield "hint", answer.hint


def export_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "kind", metavar="KIND", help="pages, items, chunks, urls, links, broken, changes, duplicates or hosts"
    )
    add("--unique", action="store_true", help="Only the best page of each group of duplicates")
    add("--strip-template", action="store_true", help="Remove the blocks that a site repeats on its pages")
    add(
        "--since",
        metavar="TIME",
        help="Only pages or changes from then on: RFC 3339, a date, or 7d for a week ago",
    )


def run_export(arguments: Namespace, settings: Settings) -> int:
    from skitter._cli.logs import start_logging

    settings = configure(settings, {})
    start_logging(settings)
    with skitter.open(settings.state, name=settings.name, bodies_at=settings.bodies_at) as stored:
        if "output" not in arguments:
            stored._refuse_own_files(arguments.kind, settings.output, settings.format)
        stored.export(
            arguments.kind,
            settings.output or (() if "save_files" in arguments and not settings.format else "-"),
            format=settings.format,
            fields=settings.fields,
            unique=arguments.unique,
            strip_template=arguments.strip_template,
            since=arguments.since,
            webhook_secret=settings.webhook_secret,
            **_export_options(arguments, settings),
        )
    return 0


def _export_options(arguments: Namespace, settings: Settings) -> dict[str, Any]:
    """A flag that does not fit the kind is refused. A config file, which crawl reads too, may hold any setting."""
    from skitter._analysis.selection import KINDS_BY_OPTION

    own = given(settings)
    if settings.links == "local" and "links" not in arguments and not any(map(_is_folder, settings.output)):
        del own["links"]
    # Only the flag runs a function, and then in place of the selectors that are there for the crawl.
    parsing = {}
    if "parse" in arguments:
        parsing = {n: own[n] for n in ("parse", "parse_timeout", "parse_memory", "processes") if n in own}
        own = {
            name: value for name, value in own.items() if name in arguments or name not in ("each", "select")
        }
    return parsing | {
        name: own[name]
        for name in (
            "whole_page",
            "fragments",
            "accept",
            "each",
            "select",
            "item_key",
            "chunk_size",
            "links",
            "save_files",
        )
        if name in own and (name in arguments or arguments.kind in KINDS_BY_OPTION[name])
    }


def _is_folder(target: str) -> bool:
    return "://" not in target and target.partition("?")[0].endswith("/")


def report_arguments(parser: ArgumentParser) -> None:
    # Not the `output` setting: a config file's outputs are for records, and must not be overwritten.
    parser.add_argument(
        "-o", "--output", dest="page", metavar="FILE", help="Where the page goes. Default: stdout, when piped"
    )


def run_report(arguments: Namespace, settings: Settings) -> int:
    from skitter._api.report import report, write_report

    settings = configure(settings, {})
    if arguments.page and arguments.page != "-":
        write_report(os.path.expanduser(arguments.page), settings.state, settings.name, settings.bodies_at)
    elif not arguments.page and sys.stdout.isatty():
        raise UsageError("a report is an HTML page, and stdout is a terminal", "pass -o report.html")
    else:
        page = report(settings.state, name=settings.name, bodies_at=settings.bodies_at)
        sys.stdout.buffer.write(page.encode())
    return 0


def copy_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="FROM", help="A SQLite file or a postgresql:// URL")
    parser.add_argument("target", metavar="TO", help="Likewise; it must hold no crawl yet")


def run_copy(arguments: Namespace, settings: Settings) -> int:
    from skitter._cli.logs import log, start_logging

    start_logging(settings)
    bodies_at = (settings.bodies_at or "none") if "bodies_at" in given(settings) else None
    try:
        status = skitter.copy(
            arguments.source, arguments.target, name=settings.name, fresh=settings.fresh, bodies_at=bodies_at
        )
    except skitter.SkitterError as error:
        # This command has no such flag.
        error.hint = error.hint and error.hint.replace("--state", "FROM or TO")
        raise
    log.info(
        "copied %s and %s to %s",
        amount(status.pages, "page"),
        amount(status.queued, "queued URL"),
        status.state,
    )
    return 0
