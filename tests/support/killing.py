"""Killing a crawl at random moments."""

import random
import signal

from support.command import start_forked, wait_until


def kill_repeatedly(words, progress, total, kills, seed):
    """Run a command `kills` times, each time until `progress()` passes a random mark, then SIGKILL it."""
    chance = random.Random(seed)
    landed = 0
    for mark in sorted(chance.sample(range(total * 9 // 10), kills)):
        process = start_forked(*words)
        before = progress()
        wait_until(lambda: progress() > max(mark, before) or process.poll() is not None)  # noqa: B023
        process.kill()
        process.communicate()
        landed += process.returncode == -signal.SIGKILL
    assert landed >= kills // 2, "the crawl ended before most kills could land"
