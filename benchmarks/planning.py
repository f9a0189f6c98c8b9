"""How well `skitter plan`, fed a small crawl, predicts the time and disk of one ten times larger."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from synthetic_web import Web

TOLERANCE = 0.25
# The small web, and the crawl's flags.
CASES = {
    "cpu": (Web(hosts=20, pages=3000, size=20_000), ["--delay", "0"]),
    "politeness": (Web(hosts=20, pages=400, skew=1.0, size=5000, latency=0.01), ["--delay", "50ms"]),
}


def skitter(*words: object) -> str:
    command = [sys.executable, "-m", "skitter", *map(str, words)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def crawl(web: Web, flags: list[str], state: Path) -> tuple[float, int]:
    """The seconds that it took, and the size of its state."""
    with web.serve() as server:
        started = time.monotonic()
        skitter("crawl", *server.web.seeds(), *flags, "--state", state, "-o", f"{state}.jsonl", "-q")
        return time.monotonic() - started, state.stat().st_size


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the pages")
    parser.add_argument("--case", choices=CASES)
    options, worst = parser.parse_args(), 0.0
    print("| Case | Pages | Bottleneck | Planned | Took | Error | Planned disk | Disk | Error |")
    print("|---" * 9 + "|")
    for name in [options.case] if options.case else CASES:
        web, flags = CASES[name]
        pages = round(web.pages * options.scale)
        with tempfile.TemporaryDirectory() as folder:
            pilot = Path(folder, "pilot.skitter")
            crawl(replace(web, pages=pages), flags, pilot)
            plan = json.loads(skitter("plan", "--state", pilot, "--pages", 10 * pages, "--json"))
            seconds, disk = crawl(replace(web, pages=10 * pages), flags, Path(folder, "large.skitter"))
        errors = plan["seconds"] / seconds - 1, plan["disk"] / disk - 1
        worst = max(worst, *map(abs, errors))
        print(
            f"| {name} | {10 * pages:,} | {plan['bottleneck']} "
            f"| {plan['seconds']:.1f} s | {seconds:.1f} s | {errors[0]:+.0%} "
            f"| {plan['disk'] / 1e6:.1f} MB | {disk / 1e6:.1f} MB | {errors[1]:+.0%} |"
        )
    return worst > TOLERANCE


if __name__ == "__main__":
    sys.exit(main())
