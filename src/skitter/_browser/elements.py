"""Finding and clicking elements. A selector is CSS for the page's `querySelectorAll`, and at most a label."""

from __future__ import annotations

from contextlib import suppress

from playwright.async_api import ElementHandle, Error

from skitter._browser import scripts
from skitter._browser.live_page import LivePage, is_navigation
from skitter._extract.scripted import css_and_label

_CLICK_MS = 5000


class StepError(Exception):
    """Its text is the cause, without the step's name."""


async def find(live: LivePage, selector: str, state: str, skip: int = 0) -> ElementHandle | None:
    """The first match after `skip` others that is in this `state`: present, visible or enabled."""
    handle = await live.run(scripts.FIND, [*css_and_label(selector), state, skip], as_handle=True)
    element: ElementHandle | None = handle.as_element()
    with suppress(Error):
        if element is None and await handle.json_value() is False:
            raise StepError("Chromium does not know this selector")
    return element


async def click(live: LivePage, element: ElementHandle) -> bool:
    """With the mouse, or by script where something covers it. False if it was replaced meanwhile."""
    try:
        if await element.evaluate(scripts.AIM):
            navigations = live.traffic.navigations
            try:
                await element.click(timeout=_CLICK_MS, no_wait_after=True)
                return True
            except Error as error:
                # It never holds still, or is gone. A click that was made after all must not be made twice.
                if "performing click action" in str(error).rpartition("retrying")[2]:
                    return True
                if live.traffic.navigations != navigations:
                    return True
        return await element.evaluate(scripts.CLICK) is True
    except Error as error:
        if not is_navigation(error):
            raise
        return False
