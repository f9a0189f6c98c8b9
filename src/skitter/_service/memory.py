"""Giving back the memory of jobs and scrapes that have ended."""

from __future__ import annotations

import asyncio
import ctypes
import gc

from skitter._service.totals import Totals

_EVERY = 5.0


async def keep_freeing(totals: Totals) -> None:
    """For a process that is the service's own."""
    # What the imports made need never be looked at again.
    gc.freeze()
    # glibc keeps what was freed in an arena for each thread, and jobs bring many threads.
    trim, ends = getattr(ctypes.CDLL(None), "malloc_trim", None), 0
    while True:
        await asyncio.sleep(_EVERY)
        if totals.ends != ends:
            ends = totals.ends
            # A pipeline's parts refer to each other, and the command makes full collections rare.
            gc.collect()
            if trim:
                await asyncio.to_thread(trim, 0)
