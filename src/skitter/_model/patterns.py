"""Regular expressions that are compiled on first use."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    compiled = re.compile
else:
    # Most crawls need few of the large patterns, and each takes up to some milliseconds to compile.
    compiled = cache(re.compile)
