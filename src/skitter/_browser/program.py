"""Finding the Chromium to run."""

from __future__ import annotations

import os
import shutil
from glob import glob

from skitter._model.errors import UsageError, import_extra
from skitter._model.text import printable

INSTALL = "run `apt install chromium` or `playwright install chromium`, or name one with --browser FILE"
_SYSTEM = (
    "chromium",
    "chromium-browser",
    "google-chrome-stable",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_PLAYWRIGHT_FOLDERS = ("~/.cache/ms-playwright", "~/Library/Caches/ms-playwright")
_PLAYWRIGHT_BUILDS = ("chromium*/*/chrome-headless-shell", "chromium*/*/headless_shell", "chromium*/*/chrome")


def find_chromium(named: str | None) -> str:
    """The user's choice, then the system's, then the newest that Playwright downloaded."""
    import_extra("playwright.async_api", "browser", "--render")
    if named:
        if found := shutil.which(os.path.expanduser(named)):
            return found
        raise UsageError(f"--browser: {printable(named)} is not a program", INSTALL)
    if found := next(filter(None, map(shutil.which, _SYSTEM)), None):
        return found
    for folder in filter(None, (os.environ.get("PLAYWRIGHT_BROWSERS_PATH"), *_PLAYWRIGHT_FOLDERS)):
        for pattern in _PLAYWRIGHT_BUILDS:
            if builds := glob(os.path.join(os.path.expanduser(folder), pattern)):
                return max(builds, key=os.path.getmtime)
    raise UsageError("--render needs Chromium, and none was found", INSTALL)
