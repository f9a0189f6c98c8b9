"""Whether this installation has the compiled modules, and may use them."""

from __future__ import annotations

import os
from importlib.machinery import EXTENSION_SUFFIXES

SWITCH = "SKITTER_NO_EXTENSIONS"

# A build makes every compiled module or none, so one stands for all.
_SCANNER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "_extract", "scanner")


def is_compiled() -> bool:
    return not os.environ.get(SWITCH) and any(os.path.exists(_SCANNER + end) for end in EXTENSION_SUFFIXES)
