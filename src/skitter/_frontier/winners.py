"""Looking up the stored item that is to stand for each key."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skitter._policy.item_keys import VARIANT_BYTES, tally_of
from skitter._store.database import Database

_VARIANTS = f"""SELECT key, substr(rank, 1, {VARIANT_BYTES}), count(*) FROM item_keys
    WHERE key IN (SELECT key FROM v) GROUP BY 1, 2"""
_FIRST = """SELECT v.key, (SELECT seq FROM item_keys k WHERE k.key = v.key AND k.rank >= v.variant
    ORDER BY k.rank LIMIT 1) FROM v"""


class Winner(NamedTuple):
    # Of `items`.
    seq: int
    tally: bytes


def winners(db: Database, keys: Sequence[bytes], tallies: Mapping[bytes, bytes]) -> dict[bytes, Winner]:
    """For keys with several versions. `tallies` are the ones from when they were last settled."""
    variants: dict[bytes, dict[bytes, int]] = defaultdict(dict)
    for key, variant, amount in db.query_each("key BLOB", _VARIANTS, [(key,) for key in keys]):
        variants[bytes(key)][bytes(variant)] = amount
    new = {key: tally_of(found, tallies.get(key, b"")) for key, found in variants.items()}
    contested = [(key, tally[:VARIANT_BYTES]) for key, tally in new.items()]
    found = db.query_each("key BLOB, variant BLOB", _FIRST, contested)
    return {bytes(key): Winner(seq, new[bytes(key)]) for key, seq in found}
