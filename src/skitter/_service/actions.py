"""The fields of a request that need the browser, and what they add to its document."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from skitter._browser.program import find_chromium
from skitter._extract.page import Page
from skitter._extract.scripted import check_selector
from skitter._model.errors import UsageError
from skitter._service.errors import ApiError
from skitter._service.work import Workspace
from skitter._settings.settings import Settings, given
from skitter._settings.steps import LONGEST_PAUSE_MS, FieldError, Step, pause, read_step

MOST_ACTIONS = 50
_PASTE = re.compile(r"(?i).*(?:Control|Meta).*\+(?:Key)?v|.*Shift.*\+Insert")


def browser_settings(fields: Mapping[str, Any], server: Settings, workspace: Workspace) -> Settings:
    """For `actions`, `waitFor`, `mobile` and the format `screenshot` among a page's fields. Raises `ApiError`."""
    actions, screenshot = _actions(fields.get("actions")), _screenshot(fields.get("formats"))
    try:
        wait = 0 if fields.get("waitFor") is None else pause(fields["waitFor"])
    except ValueError as error:
        raise ApiError(400, f"waitFor: {error}") from None
    if not isinstance(mobile := fields.get("mobile"), bool | None):
        raise ApiError(400, "mobile: must be true or false")
    if wait + sum(action.milliseconds or 0 for action in actions) > LONGEST_PAUSE_MS:
        raise ApiError(400, f"actions and waitFor: they may wait {LONGEST_PAUSE_MS:,} milliseconds in all")
    asked = {"actions": actions, "waitFor": wait, "mobile": mobile, "the format screenshot": screenshot}
    if not (name := next((name for name, value in asked.items() if value), None)):
        return Settings()
    _need_browser(name, server)
    return Settings(
        render="always",
        _actions=actions,
        _pause=wait,
        _mobile=bool(mobile),
        _screenshot=screenshot,
        _files=workspace.files if actions or screenshot else None,
    )


def browser_fields(page: Page, workspace: Workspace) -> dict[str, Any]:
    """A document's `screenshot` and `actions`, or a `warning` in their place. This runs in a parser process."""
    if not isinstance(page.context, dict) or "browser" not in page.context:
        return {}
    if (results := page.context["browser"]) is None:
        return {
            "warning": "Only an HTML page goes through the browser, so no action or screenshot was taken."
        }
    folder, fields = workspace.files_url.rstrip("/") + "/", {}
    if results["screenshot"]:
        fields["screenshot"] = folder + results["screenshot"]
    if actions := results["actions"]:
        files = {kind: [folder + name for name in actions[kind]] for kind in ("screenshots", "pdfs")}
        fields["actions"] = actions | files
    return fields


def _actions(entries: Any) -> tuple[Step, ...]:
    if entries is None:
        return ()
    if not isinstance(entries, list):
        raise ApiError(400, "actions: must be a list")
    if len(entries) > MOST_ACTIONS:
        raise ApiError(400, f"actions: at most {MOST_ACTIONS} are allowed, not {len(entries):,}")
    return tuple(_step(entry, index + 1, f"actions[{index}]") for index, entry in enumerate(entries))


def _screenshot(formats: Any) -> Step | None:
    for index, entry in enumerate(formats if isinstance(formats, list) else ()):
        fields = entry if isinstance(entry, dict) else {"type": entry}
        # The older spelling, which the Python client still knows.
        if fields.get("type") == "screenshot@fullPage":
            fields = fields | {"type": "screenshot", "fullPage": True}
        if fields.get("type") == "screenshot":
            return _step(fields, 0, f"formats[{index}]")
    return None


def _step(entry: Any, number: int, where: str) -> Step:
    try:
        step = read_step(entry, number)
        if step.selector:
            check_selector(step.selector, f"{where}.selector")
    except FieldError as error:
        raise ApiError(400, f"{where}{error.name and '.'}{error.name}: {error.cause}") from None
    except UsageError as error:
        raise ApiError(400, str(error)) from None
    if _PASTE.fullmatch(step.key):
        raise ApiError(
            400, f"{where}.key: pasting is refused, as all requests share one clipboard; use write"
        )
    return step


def _need_browser(name: str, server: Settings) -> None:
    if given(server).get("render") == "never":
        raise ApiError(400, f"{name} needs a browser, and this server runs with --render never")
    try:
        find_chromium(server.browser)
    except UsageError:
        cure = "install the browser extra and Chromium there"
        raise ApiError(400, f"{name} needs a browser, and this server has none: {cure}") from None
