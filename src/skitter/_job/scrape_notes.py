"""What the user should know about a scrape: selectors that find nothing or far less, and items with no key."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from time import monotonic

from skitter._model.fields import selected_names
from skitter._policy.breakage import AFTER, BEFORE, EACH_MATCHED, FEWEST, ITEMS, STORED, Drop, drops
from skitter._settings.settings import Settings
from skitter._store.keyed import is_settled
from skitter._store.ledger import Counts

log = logging.getLogger("skitter")

# Seconds after which a watch that is never idle is judged all the same.
_LONGEST_ROUND = 300.0


class ScrapeMonitor:
    """A watch has no end at which to sum up, so this warns each time that it has visited all that was due."""

    # It follows the log as an output does, but is never behind.
    position = 1 << 62

    def __init__(self, settings: Settings, counts: Counts) -> None:
        self._settings = settings
        self._start, self._started_at = counts, monotonic()
        self._latest = counts
        # By field: its latest drop, and how many stored items had a value after that.
        self._drops: dict[str, tuple[Drop, int]] = {}

    def committed(self, counts: Counts) -> None:
        self._latest = counts
        # Where cursors change, a pager's old pages leave only after the new ones have come.
        is_busy = counts.has_work or counts["pagers_awaited"]
        if is_busy and monotonic() < self._started_at + _LONGEST_ROUND:
            return
        own = self._own_counts()
        found = drops(self._settings, own)
        for drop in found:
            log.warning("%s", drop)
            self._drops[drop.field] = drop, counts[STORED + drop.field]
        if counts["keyless"] > self._start["keyless"]:
            log.warning("%s", _keyless(self._settings, counts))
            self._start["keyless"] = counts["keyless"]
        # A round that is too small to judge becomes part of the next.
        if found or own[BEFORE + ITEMS] >= FEWEST:
            self._start, self._started_at = counts.copy(), monotonic()

    def holds_back(self) -> None:
        return None

    def lasting(self) -> list[Drop]:
        """The drops from which the selectors have not recovered."""
        return [
            drop
            for field, (drop, stored) in self._drops.items()
            if self._latest[STORED + field] - stored < (drop.before - drop.after) / 2
        ]

    def _own_counts(self) -> Counts:
        own = self._latest.copy()
        own.subtract({name: n for name, n in self._start.items() if name.startswith((BEFORE, AFTER))})
        return own


def scrape_notes(settings: Settings, counts: Counts, dropped: Sequence[Drop]) -> list[str]:
    notes = [str(drop) for drop in dropped]
    if (settings.select or settings.next) and counts["pages"]:
        from skitter._analysis.items import never_matched

        notes += never_matched(settings, _working(settings, counts, {drop.field for drop in dropped}))
    elif settings.parse and not dropped and not counts["items"] and counts["last_item"]:
        notes.append("--parse no longer gives an item on any page")
    if settings.item_key and counts["keyless"]:
        notes.append(_keyless(settings, counts))
    if settings.item_key and counts.has_work and not is_settled(counts) and not settings.watch:
        notes.append("items that may stand on pages yet to be visited are held back until those are read")
    elif settings.item_key and settings.next and not counts.has_work and (held := counts["unsettled"]):
        which = (
            "1 item has left its page and is"
            if held == 1
            else f"{held:,} items have left their pages and are"
        )
        notes.append(f"{which} not reported as gone until --next reaches the end of the list")
    return notes


def _working(settings: Settings, counts: Counts, told: set[str]) -> set[str]:
    """The names, as the parser gives them, of selectors that still match or have a note already."""
    names = {name.removeprefix("matched:") for name in counts if name.startswith("matched:") and counts[name]}
    had_items = any(entry.partition("=")[0] in names for entry in settings.select)
    for field, entry in zip(selected_names(settings.select), settings.select, strict=True):
        if not (counts[STORED + field] or told & {field, ITEMS}):
            names.discard(entry.partition("=")[0])
    if had_items and not (counts["items"] or counts[AFTER + EACH_MATCHED] or told):
        names.discard("--each")
    return names


def _keyless(settings: Settings, counts: Counts) -> str:
    return (
        f"{counts['keyless']:,} of {counts['keyed']:,} items {'has' if counts['keyless'] == 1 else 'have'} no "
        f"{settings.item_key}, the --item-key; each is kept by itself, and a refresh reports its edit or move "
        "as gone and new, with a null key"
    )
