"""`skitter plan`."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import asdict

import skitter
from skitter._analysis import capacity
from skitter._analysis.capacity import DAY, Plan
from skitter._model.wording import amount, in_bytes, span
from skitter._settings.settings import Settings

_FLAGS = {
    "pages": ("N", "Pages to crawl"),
    "days": ("N", "Find the machines to finish in this time"),
    "machines": ("N", "Find the time on this many. Default: 1"),
    "hosts": ("N", f"Hosts that hold the pages. Default: one for each {capacity.PAGES_A_HOST:,}"),
    "page_size": ("SIZE", f"Bytes received for a page. Default: {capacity.PAGE_SIZE // 1000}KB"),
    "latency": ("DURATION", f"Time for a request. Default: {capacity.LATENCY * 1000:g}ms"),
    "cpu": ("DURATION", f"CPU time for a page. Default: {capacity.CPU_A_PAGE * 1000:g}ms"),
    "cores": ("N", "Cores in each machine. Default: as many as here"),
    "outputs": ("N", "Outputs of each worker; each holds a connection to PostgreSQL. Default: 1"),
    "database_cores": ("N", f"Cores of the PostgreSQL server. Default: {capacity.DATABASE_CORES}"),
    "database_connections": ("N", f"Its max_connections. Default: {capacity.MAX_CONNECTIONS}"),
    "write_rate": (
        "SIZE",
        f"Bytes a second that the state's disk takes. Default: {capacity.WRITE_RATE // 10**6}MB",
    ),
    "bodies_at": ("FOLDER|URL", "Plan for bodies in packs; none: in the state. Default: as in the pilot"),
    "pack_rate": (
        "SIZE",
        f"Bytes a second that their folder or bucket takes. Default: {capacity.PACK_RATE // 10**6}MB",
    ),
}
_SHOWN: dict[str, Callable[[float], str]] = {
    "hosts": "{:,}".format,
    "page_size": in_bytes,
    "latency": lambda seconds: f"{seconds * 1000:,.1f} ms",
    "cpu": lambda seconds: f"{seconds * 1000:,.2f} ms a page",
    "cores": "{:,}".format,
    "max_bandwidth": lambda size: f"{in_bytes(size)}/s for each machine",
    "write_rate": lambda size: f"{in_bytes(size)}/s",
    "pack_rate": lambda size: f"{in_bytes(size)}/s",
    "outputs": "{:,} for each worker".format,
    "database_cores": "{:,}".format,
    "database_connections": "{:,}".format,
    "serial_time": lambda seconds: f"{seconds * 1000:,.2f} ms a commit",
}


def plan_arguments(parser: ArgumentParser) -> None:
    for name, (metavar, meaning) in _FLAGS.items():
        parser.add_argument("--" + name.replace("_", "-"), metavar=metavar, help=meaning)
    parser.add_argument("--json", action="store_true", help="Print JSON, in seconds and bytes")


def run_plan(arguments: Namespace, settings: Settings) -> int:
    flags = {name: getattr(arguments, name) for name in _FLAGS}
    made = skitter.plan(**flags, settings=settings)
    sources = {name: "given" for name in flags if flags[name]} | dict.fromkeys(made.measured, "measured")
    sources.setdefault("serial_time", "from the benchmark")
    if settings.max_bandwidth or made.inputs["max_bandwidth"] != capacity.LINK_RATE:
        sources["max_bandwidth"] = "given"
    print(json.dumps(asdict(made)) if arguments.json else _table(made, sources))
    return 0


def _table(plan: Plan, sources: dict[str, str]) -> str:
    late = "; the deadline cannot be met" if plan.meets_deadline is False else ""
    late += "" if plan.fits else "; the crawl does not fit in one database"
    load = f"{plan.database_cores:.2f} cores, {plan.database_connections:,} connections"
    load += f", growing by {in_bytes(plan.database_bytes_per_second)}/s"
    packs = f"{in_bytes(plan.packs)}, written at {in_bytes(plan.pack_bytes_per_second)}/s"
    rate = f"{plan.pages_per_second:,.0f}" if plan.pages_per_second >= 100 else f"{plan.pages_per_second:.3g}"
    shown = {name: show(plan.inputs[name]) for name, show in _SHOWN.items() if name in plan.inputs}
    blocks = {
        f"{amount(plan.pages, 'page')} on {amount(plan.machines, 'machine')}": {
            "time": f"{_time(plan.seconds)}, at {rate} pages/s{late}",
            "bottleneck": f"{plan.bottleneck}: {plan.advice}",
            "bandwidth": f"{in_bytes(plan.bandwidth)}/s, {in_bytes(plan.transfer)} in all",
            "disk": in_bytes(plan.disk),
            **({"packs": packs} if plan.packs else {}),
            "connections": f"{plan.connections:,} busy on each machine",
            "memory": f"{in_bytes(plan.memory)} on each machine",
            "database": f"PostgreSQL, {load}" if plan.database_cores else "a SQLite file",
        },
        "The time that each limit would take alone": {name: _time(s) for name, s in plan.limits.items()},
        "Inputs": {
            name.replace("_", " "): f"{text} ({sources.get(name, 'assumed')})" for name, text in shown.items()
        },
    }
    parts = [_block(title, rows) for title, rows in blocks.items()]
    if plan.cautions:
        parts.insert(1, "\n  ".join(["Cautions", *plan.cautions]))
    return "\n\n".join(parts)


def _block(title: str, rows: dict[str, str]) -> str:
    width = max(map(len, rows)) + 2
    return "\n".join([title, *(f"  {name:<{width}}{text}" for name, text in rows.items())])


def _time(seconds: float) -> str:
    return span(seconds) if seconds < 2 * DAY else f"{seconds / DAY:,.1f} days"
