"""`skitter explain`."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import skitter
from skitter._api.configure import configure
from skitter._model.text import printable
from skitter._settings.settings import Settings

if TYPE_CHECKING:
    from skitter._analysis.explain import Explanation


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="The URL to ask about")
    parser.add_argument("--json", action="store_true", help="Print JSON")


def run(arguments: Namespace, settings: Settings) -> int:
    settings = configure(settings, {})
    with skitter.open(settings.state, name=settings.name) as stored:
        answer = stored.explain(arguments.url)
    if arguments.json:
        print(json.dumps(asdict(answer)))
        return 0
    print(printable(answer.url))
    for label, text in _met(answer) if answer.outcome else _unmet(answer):
        if text:
            print(f"  {label:<16}{printable(text)}")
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
