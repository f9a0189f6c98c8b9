"""`skitter status`."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

import skitter
from skitter._api.configure import configure
from skitter._cli.wording import amount
from skitter._model.reasons import Reason
from skitter._model.text import printable
from skitter._settings.settings import Settings


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print JSON")


def run(arguments: Namespace, settings: Settings) -> int:
    settings = configure(settings, {})
    with skitter.open(settings.state, name=settings.name) as stored:
        now = stored.status()
    if arguments.json:
        print(json.dumps(asdict(now)))
        return 0
    lines = [f"{now.state}: {'complete' if now.complete else 'incomplete'}"]
    lines += [f"{'seed':<12}{seed}" for seed in now.seeds]
    for name in ("pages", "items", "queued", "redirected", "failed", "skipped"):
        if name != "items" or now.items:
            lines.append(f"{name:<12}{getattr(now, name):,}")
    for place, (reason, number) in enumerate(now.reasons.items()):
        lines.append(f"{'' if place else 'reasons':<12}{number:,} {reason}: {Reason(reason).meaning}")
    lines += [f"{'postponed':<12}{host.host}: {host.detail}" for host in now.postponed]
    for worker in now.workers:
        work = f"{amount(worker.pages, 'page')}, {amount(worker.shards, 'shard')}"
        lines.append(f"{'worker':<12}{worker.name}: {work}, since {worker.started_at}")
    print("\n".join(map(printable, lines)))
    return 0
