"""A long crawl of an endless, faulty web, with `skitter export` reading all the while.

Each export is consumed slowly, as by a slow pipe, and the next starts when it ends. The rows show the peaks
of each period, for the crawl's processes. A figure is flat if its peak in the last third of the run is within
10% of its peak in the middle third; the first third is for caches to fill.
"""

from __future__ import annotations

import argparse
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from measure import ENVIRONMENT, SKITTER, Tree, count_lines, require, row, run, status_of, table
from synthetic_web import Web

FIGURES = ("Memory MB", "Descriptors", "Write-ahead log MB")
FLAT = 1.1


def export_until(done: threading.Event, state: Path, rate: float) -> tuple[int, int]:
    """Returns the exports finished, and the rows read."""
    exports = rows = 0
    output = state.with_name("pages.jsonl")
    while not (output.exists() and output.stat().st_size) and not done.wait(0.1):
        pass
    while not done.is_set():
        command = [SKITTER, "export", "pages", "--state", str(state)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=ENVIRONMENT) as export:
            assert export.stdout
            for _ in export.stdout:
                rows += 1
                if rows % 100 == 0 and done.wait(100 / rate):
                    export.kill()
                    return exports, rows
        require(export.returncode == 0, f"export exited with {export.returncode}")
        exports += 1
    return exports, rows


def peaks(samples: list[tuple[float, ...]]) -> list[float]:
    return [max(column) for column in zip(*samples, strict=True)]


def soak(folder: Path, options: argparse.Namespace) -> None:
    seconds, state, done = 60 * options.minutes, folder / "crawl.skitter", threading.Event()
    web = Web(
        options.hosts, 10**12, skew=0.5, spread=True, latency=0.05, sick=options.sick, flaky=options.flaky
    )
    samples: list[tuple[float, ...]] = []
    started, shown, periods = time.monotonic(), 0, 0

    def sample(tree: Tree) -> None:
        nonlocal shown, periods
        elapsed = time.monotonic() - started
        if elapsed < len(samples) or periods == options.rows:  # Once a second, and not during shutdown.
            return
        log = 0
        with suppress(FileNotFoundError):
            log = Path(f"{state}-wal").stat().st_size
        samples.append((tree.memory() / 1e6, tree.descriptors(), log / 1e6))
        if elapsed + 1 > seconds * (periods + 1) / options.rows:
            row(f"{elapsed / 60:.1f}", server.pages(), *(f"{peak:,.1f}" for peak in peaks(samples[shown:])))
            shown, periods = len(samples), periods + 1

    table(
        f"Soak at {options.rate:g} requests/s on {web.hosts:,} hosts",
        "Minute",
        "Healthy pages served",
        *FIGURES,
    )
    with web.serve() as server, ThreadPoolExecutor(1) as pool:
        reading = pool.submit(export_until, done, state, options.read_rate)
        command = (
            *(SKITTER, "crawl", *server.web.seeds(), "--state", state, "-o", "pages.jsonl"),
            *(
                "--scope",
                "any",
                "--allow-private",
                "--rate",
                options.rate,
                "--timeout",
                10,
                "--max-time",
                seconds,
            ),
        )
        try:
            # Exit 4 says that the sick hosts' URLs are postponed.
            result = run(command, folder=folder, limit=seconds + 60, watch=sample).checked(4)
        finally:
            done.set()
        (exports, rows), tally = reading.result(), server.tally()
    status, records = status_of(state), count_lines(folder / "pages.jsonl")
    require(result.seconds >= seconds, f"the crawl ended after {result.seconds:.0f} s\n{result.log}")
    require(
        records == status["pages"] and rows,
        f"{status['pages']} pages, {records} records, {rows} rows exported",
    )
    third = len(samples) // 3
    table("Peaks", "Figure", "Middle third", "Last third", "Ratio", "Flat")
    for name, middle, last in zip(
        FIGURES, peaks(samples[third:-third]), peaks(samples[-third:]), strict=True
    ):
        ratio = f"{last / middle:.2f}x" if middle else ""
        row(name, f"{middle:,.1f}", f"{last:,.1f}", ratio, "yes" if last <= FLAT * middle else "no")
    table(
        "Work done",
        "Seconds",
        "CPU seconds",
        "Requests/s",
        "Faults",
        "Pages",
        "Queued",
        "Exports",
        "Rows read",
    )
    totals = (result.seconds, result.cpu, tally.requests / seconds, tally.faults, records, status["queued"])
    row(*map(round, totals), exports, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--rate", type=float, default=100, help="requests a second (100)")
    parser.add_argument("--read-rate", type=float, default=500, help="exported rows a second (500)")
    parser.add_argument("--hosts", type=int, default=2000)
    parser.add_argument("--sick", type=float, default=0.02, help="share of hosts that always fail (0.02)")
    parser.add_argument("--flaky", type=float, default=0.02, help="share of other requests that fail (0.02)")
    parser.add_argument("--rows", type=int, default=20, help="periods in the table (20)")
    options = parser.parse_args()
    if options.minutes < 0.1:
        parser.error("--minutes must be at least 0.1")
    with tempfile.TemporaryDirectory() as folder:
        soak(Path(folder), options)


if __name__ == "__main__":
    main()
