"""Telling from a crawl's counts that a selector has stopped working."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from skitter._model.fields import selected_names
from skitter._model.wording import amount
from skitter._settings.settings import Settings

# A count's name is one of these and a field's. It counts the items in which that field has a value: all that are
# stored, or those on the pages that a pass has read, before and after it read them.
STORED, BEFORE, AFTER = "found:", "found_before:", "found_after:"
# In place of a field: every item, and the pages on which --each matched. No field's name has an equals sign.
ITEMS, EACH_MATCHED = "=items", "=each"
# Set when pages leave a pager that had gathered them over several passes, so that BEFORE has some items many times.
REPEATED = BEFORE + "=repeated"

# Less than half of fewer than this is chance.
FEWEST = 4


class Drop(NamedTuple):
    field: str
    # As the user gave it.
    selector: str
    before: int
    after: int

    def __str__(self) -> str:
        found = amount(self.after, "item") if self.after else "nothing"
        verb = "gave" if self.selector == "--parse" else "matched"
        return (
            f"{self.selector} {verb} {found} in this pass: down from {self.before:,} to {self.after:,} on the "
            "pages that it read; the site may have changed its layout"
        )


def drops(settings: Settings, counts: Counter[str]) -> list[Drop]:
    """The same pages are compared, so a pass that reads fewer is no drop."""

    def has_dropped(field: str, scale: float = 1.0) -> bool:
        before, after = counts[BEFORE + field] * scale, counts[AFTER + field]
        if after and counts[REPEATED]:
            return False
        return after < before / 2 and (before >= FEWEST or not counts[STORED + field])

    def drop(field: str, selector: str) -> Drop:
        return Drop(field, selector, counts[BEFORE + field], counts[AFTER + field])

    found, scale = [], 1.0
    # Elements that give no item are the fault of the fields.
    is_of_fields = counts[AFTER + EACH_MATCHED] and not counts[AFTER + ITEMS]
    if (settings.each or settings.parse) and has_dropped(ITEMS) and not is_of_fields:
        found.append(drop(ITEMS, f"--each {settings.each}" if settings.each else "--parse"))
        # A field is named as well only if it lost more than the items did.
        scale = counts[AFTER + ITEMS] / counts[BEFORE + ITEMS] if settings.each else 1.0
    entries = zip(selected_names(settings.select), settings.select, strict=True)
    return found + [drop(field, f"--select {entry}") for field, entry in entries if has_dropped(field, scale)]
