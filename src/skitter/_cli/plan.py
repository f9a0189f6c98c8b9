"""`skitter plan`."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

import skitter
from skitter._analysis import capacity
from skitter._analysis.capacity import DAY, Plan, in_bytes
from skitter._cli.wording import amount, span
from skitter._settings.settings import Settings

_FLAGS = {
    "pages": ("N", "Pages to crawl"),
    "days": ("N", "Find the machines to finish in this time"),
    "machines": ("N", "Find the time on this many (1)"),
    "hosts": ("N", f"Hosts that hold the pages (one for each {capacity.PAGES_A_HOST:,})"),
    "page_size": ("SIZE", f"Bytes received for a page ({capacity.PAGE_SIZE // 1000}KB)"),
    "latency": ("DURATION", f"Time for a request ({capacity.LATENCY * 1000:g}ms)"),
    "cpu": ("DURATION", f"CPU time for a page ({capacity.CPU_A_PAGE * 1000:g}ms)"),
    "cores": ("N", "Cores in each machine (as many as here)"),
}


def plan_arguments(parser: ArgumentParser) -> None:
    for name, (metavar, meaning) in _FLAGS.items():
        parser.add_argument("--" + name.replace("_", "-"), metavar=metavar, help=meaning)
    parser.add_argument("--json", action="store_true", help="Print JSON, in seconds and bytes")


def run_plan(arguments: Namespace, settings: Settings) -> int:
    flags = {name: getattr(arguments, name) for name in _FLAGS}
    made = skitter.plan(**flags, settings=settings)
    sources = {name: "given" for name in flags if flags[name]} | dict.fromkeys(made.measured, "measured")
    print(json.dumps(asdict(made)) if arguments.json else _table(made, sources))
    return 0


def _table(plan: Plan, sources: dict[str, str]) -> str:
    late = "; the deadline cannot be met" if plan.meets_deadline is False else ""
    load = f"{plan.database_cores:.2f} cores, growing by {in_bytes(plan.database_bytes_per_second)}/s"
    rate = f"{plan.pages_per_second:,.0f}" if plan.pages_per_second >= 100 else f"{plan.pages_per_second:.3g}"
    inputs = plan.inputs
    shown = {
        "hosts": f"{inputs['hosts']:,}",
        "page_size": in_bytes(inputs["page_size"]),
        "latency": f"{inputs['latency'] * 1000:,.1f} ms",
        "cpu": f"{inputs['cpu'] * 1000:,.2f} ms a page",
        "cores": f"{inputs['cores']:,}",
    }
    blocks = {
        f"{amount(plan.pages, 'page')} on {amount(plan.machines, 'machine')}": {
            "time": f"{_time(plan.seconds)}, at {rate} pages/s{late}",
            "bottleneck": f"{plan.bottleneck}: {plan.advice}",
            "bandwidth": f"{in_bytes(plan.bandwidth)}/s, {in_bytes(plan.transfer)} in all",
            "disk": in_bytes(plan.disk),
            "connections": f"{plan.connections:,} busy on each machine",
            "memory": f"{in_bytes(plan.memory)} on each machine",
            "database": f"PostgreSQL, {load}" if plan.database_cores else "a SQLite file",
        },
        "The time that each limit would take alone": {name: _time(s) for name, s in plan.limits.items()},
        "Inputs": {
            name.replace("_", " "): f"{text} ({sources.get(name, 'assumed')})" for name, text in shown.items()
        },
    }
    return "\n\n".join(
        "\n".join([title, *(f"  {name:<13}{text}" for name, text in rows.items())])
        for title, rows in blocks.items()
    )


def _time(seconds: float) -> str:
    return span(seconds) if seconds < 2 * DAY else f"{seconds / DAY:,.1f} days"
