"""The fields of a request that need the browser, and what they add to its document."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from skitter._extract.page import Page
from skitter._service.work import Place
from skitter._settings.settings import Settings


def browser_settings(fields: Mapping[str, Any], server: Settings, place: Place) -> Settings:
    """For `actions`, `waitFor`, `mobile` and the format `screenshot` among a page's fields. Raises `ApiError`."""
    return Settings()


def browser_fields(page: Page, place: Place) -> dict[str, Any]:
    """A document's `screenshot` and `actions`. This runs in a parser process."""
    return {}
