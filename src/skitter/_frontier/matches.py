"""Counting what the selectors find: in all the stored items, and before and after on the pages of a pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec

from skitter._model.fields import selected_names
from skitter._model.records import Parsed
from skitter._policy.breakage import AFTER, BEFORE, EACH_MATCHED, ITEMS, STORED
from skitter._settings.settings import Settings
from skitter._store.database import Database
from skitter._store.ledger import Counts
from skitter._store.reader import Reader


class Matches:
    def __init__(self, settings: Settings) -> None:
        self._fields = selected_names(settings.select)

    def count_stored(self, db: Database, counts: Counts) -> None:
        """Once for each set of selectors. After that, `add` keeps the counts."""
        if not counts["matches_counted"]:
            _forget(counts, STORED, BEFORE, AFTER)
            found = self._found(item for _, _, item in Reader(db).items())
            counts.update({STORED + name: amount for name, amount in found.items()}, matches_counted=1)

    def add(
        self,
        counts: Counts,
        old: Sequence[str],
        new: Sequence[str] | Sequence[bytes],
        parsed: Parsed | None,
        is_in_pass: bool,
    ) -> None:
        """One page's items, before and after a visit."""
        before = self._found(old)
        after = before if new is old else self._found(new)
        for name in before.keys() | after.keys():
            counts[STORED + name] += after[name] - before[name]
            if is_in_pass:
                counts[BEFORE + name] += before[name]
                counts[AFTER + name] += after[name]
        if is_in_pass and parsed and "--each" in parsed.matched:
            counts[AFTER + EACH_MATCHED] += 1

    def _found(self, items: Iterable[str | bytes]) -> Counter[str]:
        found: Counter[str] = Counter()
        for text in items:
            found[ITEMS] += 1
            if self._fields:
                item = msgspec.json.decode(text)
                for name in self._fields:
                    found[name] += item.get(name) not in (None, [])
        return found


def begin_pass(counts: Counts) -> None:
    _forget(counts, BEFORE, AFTER)


def _forget(counts: Counts, *prefixes: str) -> None:
    for name in [name for name in counts if name.startswith(prefixes)]:
        del counts[name]
