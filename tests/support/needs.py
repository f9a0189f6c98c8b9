"""What a test needs from the machine. When it is absent the test skips, except in CI, where it fails."""

import os
import shutil
from pathlib import Path

import pytest

from skitter._model.compiled import SWITCH, is_compiled

ROOT = Path(__file__).resolve().parents[2]


def absent(what):
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}")


def need_program(name, *folders):
    path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", *map(str, folders)])
    return shutil.which(name, path=path) or absent(f"the program {name}")


def need_data(name):
    """A public test set, kept beside the checkout because its pages belong to their publishers."""
    folder = ROOT.parent / "shared" / "data" / name
    return folder if folder.is_dir() else absent(f"the test set ../shared/data/{name}")


def need_site(package):
    """The HTML folder of a Debian documentation package, unpacked by scripts/fetch-sites."""
    folder = ROOT / ".cache" / "sites" / package
    return folder.resolve() if folder.is_dir() else absent(f"{package} (run scripts/fetch-sites)")


def need_compiled():
    if os.environ.get(SWITCH):
        pytest.skip(f"{SWITCH} is set")
    if not is_compiled():
        absent("the compiled modules (install a C compiler, and run scripts/environment dev)")


def pages_of(folder, pattern="*.html"):
    """About 120 of a folder's pages, evenly spread, or all if TEST_WHOLE is set."""
    files = sorted(folder.rglob(pattern))
    return files if os.environ.get("TEST_WHOLE") else files[:: max(1, len(files) // 120)]
