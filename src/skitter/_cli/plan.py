"""`skitter plan`."""

from __future__ import annotations

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import asdict
from typing import Any

from skitter._api.configure import configure
from skitter._cli.wording import amount, span
from skitter._rules import capacity, values
from skitter._rules.capacity import DAY, Plan, in_bytes
from skitter._rules.errors import UsageError
from skitter._rules.settings import Settings

_INPUTS = {
    "hosts": (values.count, "N", f"Hosts that hold them (one for each {capacity.PAGES_A_HOST:,} pages)"),
    "page_size": (values.size, "SIZE", f"Bytes received for a page ({capacity.PAGE_SIZE // 1000}KB)"),
    "latency": (values.duration, "DURATION", f"Time for a request ({capacity.LATENCY * 1000:g}ms)"),
    "cpu": (values.duration, "DURATION", f"CPU time for a page ({capacity.CPU_A_PAGE * 1000:g}ms)"),
    "cores": (values.count, "N", "Cores in each machine (as many as here)"),
}
_SMALLEST = 1e-9


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--pages", type=_above_zero(values.count), metavar="N", help="Pages to crawl")
    goal = parser.add_mutually_exclusive_group()
    goal.add_argument(
        "--days",
        type=_above_zero(values.number),
        metavar="N",
        help="Find the machines to finish in this time",
    )
    goal.add_argument(
        "--machines", type=_above_zero(values.count), metavar="N", help="Find the time on this many (1)"
    )
    for name, (read, metavar, meaning) in _INPUTS.items():
        parser.add_argument(
            "--" + name.replace("_", "-"), type=_above_zero(read), metavar=metavar, help=meaning
        )
    parser.add_argument("--json", action="store_true", help="Print JSON, in seconds and bytes")


def _above_zero(read: values.Reader) -> values.Reader:
    def read_flag(text: str) -> Any:
        try:
            value = read(text)
        except ValueError as error:
            raise ArgumentTypeError(str(error)) from None
        if value < _SMALLEST:
            raise ArgumentTypeError("must be more than 0")
        return value

    return read_flag


def run(arguments: Namespace, settings: Settings) -> int:
    from skitter._api.plan import plan

    if arguments.pages is None:
        raise UsageError("plan needs the size of the crawl", "pass --pages, as in --pages 1e9")
    if (arguments.hosts or 0) > arguments.pages:
        raise UsageError("--hosts is more than --pages", "count only the hosts that give a page")
    stated = {name: value for name in _INPUTS if (value := getattr(arguments, name))}
    deadline = arguments.days and arguments.days * DAY
    made, measured = plan(arguments.pages, stated, configure(settings, {}), arguments.machines or 1, deadline)
    if arguments.json:
        print(json.dumps(asdict(made) | {"measured": measured}))
    else:
        print(_table(made, dict.fromkeys(stated, "given") | dict.fromkeys(measured, "measured")))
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
