"""The states that a release leaves when it is killed midway. Run it with that release's Python and a new folder:

    PYTHONPATH=tests python tests/release/killed_crawls.py RELEASE/.venv/bin/python tests/release/killed/NAME

A crawl and a refresh are each killed on both stores, with one request in flight and one URL waiting for a retry.
Each archive holds the state, the output file, and in contents.json what the release itself read from the state.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, closing
from pathlib import Path

from skitter._model.fields import KINDS
from support.command import wait_until
from support.services import Postgres
from support.web import Reply, Web

KILLED = Path(__file__).resolve().with_name("killed")
STATE, OUTPUT = "crawl.skitter", "out.jsonl"
# Reached through a proxy, so that the stored URLs hold no port.
SEEDS = TEAS, POTS = "http://teas.example/", "http://pots.example/"
RETRIED, IN_FLIGHT = TEAS + "green", POTS + "iron"
LINKS = {
    TEAS: ["black", "green", "white", "secret"],
    TEAS + "black": ["assam"],
    TEAS + "green": ["sencha"],
    TEAS + "white": [],
    TEAS + "assam": [],
    TEAS + "sencha": [],
    POTS: ["clay", "iron", "glass"],
    POTS + "clay": [],
    POTS + "iron": ["kettle"],
    POTS + "glass": [],
    POTS + "kettle": [],
}
# The refresh finds the first two of these before it is killed.
EDITED = [TEAS + "black", POTS + "clay", RETRIED, IN_FLIGHT]

# A worker's row and its cursors hold the machine's name, which must not be stored here.
RUN = "import runpy, socket; socket.gethostname = lambda: 'worker'; runpy.run_module('skitter', run_name='__main__')"
EXPORT = """import skitter, sys
with skitter.open(sys.argv[1]) as stored:
    for kind in sys.argv[2:]:
        stored.export(kind, kind + ".json")"""


def serve(proxy, edited):
    proxy.file(TEAS + "robots.txt", "User-agent: *\nDisallow: /secret", "text/plain")
    for url, links in LINKS.items():
        proxy.page(url, links, text="Sold out until the harvest." if edited and url in EDITED else None)


def kill_midway(python, command, state, proxy):
    def run(*words):
        options = ["--state", state, "--proxy", proxy.origin]
        return subprocess.Popen([python, "-c", RUN, *words, *options], stdout=subprocess.DEVNULL)

    crawl = ["crawl", *SEEDS, "--delay", "0", "--host-concurrency", "1", "--retry-delay", "10s"]
    serve(proxy, edited=False)
    if command == "refresh":
        assert run(*crawl).wait() == 0
        serve(proxy, edited=True)
    proxy.replies(RETRIED, Reply(500))
    proxy.replies(IN_FLIGHT, Reply(wait=60))
    proxy.log.clear()
    process = run(*(crawl if command == "crawl" else ["refresh"]), "-o", OUTPUT)
    wait_until(lambda: proxy.seen(RETRIED) and proxy.seen(IN_FLIGHT))
    # Long enough for the commits, and well short of the retry.
    time.sleep(2)
    process.kill()
    process.wait()


def dump(database):
    command = ["pg_dump", "--no-owner", "--no-privileges", "--inserts", database]
    lines = subprocess.check_output(command, text=True).splitlines(keepends=True)
    return "".join(line for line in lines if line.strip() and not line.startswith(("--", "\\")))


def make(python, command, state, archive):
    with closing(Web()) as proxy:
        kill_midway(python, command, state, proxy)
    # Copied before anything opens the state, which would fold the -wal file into it.
    left = Path(shutil.copytree(".", "../left"))
    if state != STATE:
        (left / "state.sql").write_text(dump(state))
    subprocess.run([python, "-c", EXPORT, state, *KINDS], check=True)
    found = {kind: json.loads(Path(f"{kind}.json").read_text()) for kind in KINDS}
    (left / "contents.json").write_text(json.dumps(found, indent=1) + "\n")
    shutil.make_archive(archive, "zip", left)


def main():
    python, folder = map(os.path.abspath, sys.argv[1:])
    os.makedirs(folder)
    with closing(Postgres()) as postgres:
        postgres.start()
        for command in ("crawl", "refresh"):
            for store, state in (("sqlite", STATE), ("postgres", postgres.new_database())):
                with tempfile.TemporaryDirectory() as scratch:
                    os.mkdir(work := f"{scratch}/work")
                    with chdir(work):
                        make(python, command, state, f"{folder}/{command}-{store}")


if __name__ == "__main__":
    main()
