"""How much hosts that hang, reset or drip delay the healthy ones.

A sick host answers robots.txt and its first page, then fails on every other, so it holds all the connections
that it may. The time runs from the first request to the healthy hosts' last page, as the server saw them;
the crawl is then ended, since only timeouts are left. Flags after `--` go to Skitter.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path
from statistics import median

from measure import SKITTER, Run, cost, note, require, row, run, span, table
from synthetic_web import Server, Web


def crawl(server: Server, hosts: list[int], options: argparse.Namespace) -> tuple[float, int, Run]:
    """The healthy hosts' time, the faults served, and the run."""
    web = server.web
    healthy = {(host, page) for host in hosts if not web.fault_of(host) for page in range(web.sizes[host])}

    def is_done(_: object) -> bool:
        return server.pages() >= len(healthy) and server.tally(reset=False).distinct == healthy

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "seeds.txt").write_text("\n".join(map(web.url, hosts)))
        command = (SKITTER, "crawl", "-i", "seeds.txt", "--state", "crawl.skitter", "-o", "pages.jsonl")
        result = run((*command, *options.flags), folder=Path(folder), limit=options.limit, watch=is_done)
    tally = server.tally()
    require(
        tally.distinct == healthy,
        f"{len(tally.distinct)} of {len(healthy)} healthy pages after {result.seconds:.0f} s\n{result.log}",
    )
    return tally.last_page - tally.first_request, tally.faults, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=500)
    parser.add_argument("--host-pages", type=int, default=30)
    parser.add_argument("--sick", type=float, default=0.1, help="share of the hosts (0.1)")
    parser.add_argument("--latency", type=float, default=0.05, help="seconds (0.05)")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--limit", type=float, default=120, help="seconds for one run (120)")
    parser.add_argument("flags", nargs="*")
    options = parser.parse_args()
    web = Web(
        hosts=options.hosts,
        pages=options.hosts * options.host_pages,
        latency=options.latency,
        sick=options.sick,
        faults=("hang", "reset", "drip"),
    )
    healthy = [host for host in range(web.hosts) if not web.fault_of(host)]
    cases = {"Alone": healthy, f"Beside {web.hosts - len(healthy)} sick hosts": list(range(web.hosts))}
    results: dict[str, list[tuple[float, int, Run]]] = {name: [] for name in cases}
    for _ in range(options.repeats):
        for name, hosts in cases.items():
            with web.serve() as server:
                results[name].append(crawl(server, hosts, options))
            note(f"{name}: {results[name][-1][0]:.2f} s")
    title = f"{len(healthy)} healthy hosts of {options.host_pages} pages, {1000 * web.latency:g} ms latency"
    columns = ("Seconds to the last healthy page (range)", "Faults served", "CPU seconds", "Peak MB")
    table(
        f"{title}, {' '.join(options.flags) or 'default settings'}", "Crawl", *columns, "Time against alone"
    )
    alone = median(seconds for seconds, _, _ in results["Alone"])
    for name, turns in results.items():
        times, faults, runs = zip(*turns, strict=True)
        row(name, span(times), round(median(faults)), *cost(runs)[1:], f"{median(times) / alone:.2f}x")


if __name__ == "__main__":
    main()
