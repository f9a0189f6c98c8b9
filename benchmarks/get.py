"""`skitter get` on a small local page, against `skitter --help` and against importing its libraries alone."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from measure import ENVIRONMENT, SKITTER

PAGE = "<!DOCTYPE html><title>Tea</title><main><h1>Tea</h1>" + "<p>Green or black, hot or cold.</p>" * 50
LIBRARIES = "import ada_url, argparse, msgspec, os, pycurl, turbohtml; os._exit(0)"


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "index.html").write_text(PAGE)
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        commands = {
            "skitter --help": [SKITTER, "--help"],
            "Importing the libraries alone": [sys.executable, "-c", LIBRARIES],
            "skitter get": [SKITTER, "get", url],
            "skitter crawl --depth 0": [SKITTER, "crawl", url, "-d0", "--delay=0", "--fresh", "-q"],
        }
        seconds: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(runs):
            for name, command in commands.items():
                started = time.perf_counter()
                subprocess.run(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)
                seconds[name].append(time.perf_counter() - started)
    for name, taken in seconds.items():
        ratio = median(taken) / median(seconds["skitter --help"])
        print(f"{name:<32}{median(taken) * 1000:6.0f} ms{ratio:6.1f}x")


if __name__ == "__main__":
    main()
