"""Where a crawl lives when the user does not say."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from xxhash import xxh3_64_hexdigest

from skitter._analysis.states import SUFFIX, only_state
from skitter._job.opening import Mode
from skitter._job.seeds import SeedFeed
from skitter._model.text import identity_of

# As a value of `state`: the file in the current folder that the command would use.
NAMED_AFTER_SEEDS = "auto"

_PLAIN_SEED = re.compile(r"https?://([a-z0-9.-]+)(?::(\d+))?((?:/[a-z0-9._]+)*)/")


def default_state(feed: SeedFeed, inputs: Sequence[str], mode: Mode) -> str:
    """A readable name. Where it cannot spell the seeds out, a hash of them keeps two crawls apart."""
    if not feed.has_sources:
        return only_state()
    suffix = f".check{SUFFIX}" if mode is Mode.CHECK else SUFFIX
    seeds = sorted(set(feed.listed))
    plain = _PLAIN_SEED.fullmatch(seeds[0]) if len(seeds) == 1 and not inputs else None
    if plain and len(seeds[0]) < 100:
        return plain[1] + (f"_{plain[2]}" if plain[2] else "") + plain[3].replace("/", "-") + suffix
    sources = [_identity(source, feed) for source in inputs]
    label = seeds[0] if seeds else os.path.basename(sources[0].rstrip("/")) if sources else "seeds"
    words = re.sub(r"[^a-z0-9._]+", "-", label.lower().rpartition("://")[2].partition("?")[0])[:60].strip(
        "-."
    )
    digest = xxh3_64_hexdigest("\n".join([*seeds, *sources]).encode(errors="replace"))
    return f"{words or 'seeds'}-{digest[:8]}{suffix}"


def _identity(source: str, feed: SeedFeed) -> str:
    if "://" in source:
        return identity_of(source)
    # A pipe has no name that tells one list from another.
    return os.path.abspath(source) if os.path.isfile(source) else f"{identity_of(feed.first_line())}/stdin"
