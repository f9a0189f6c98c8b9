"""libcurl's timers, on the event loop."""

import asyncio

import pycurl

from skitter._net.multi import Multi
from support.web import Reply


def test_a_wait_that_was_asked_for_between_two_turns_is_not_counted_from_the_later(web):
    web.fallback = lambda seen: Reply(200, {}, "", 60)

    async def timed_out():
        multi = Multi(2, lambda: None)
        first, second = handles = pycurl.Curl(), pycurl.Curl()
        for handle, milliseconds in zip(handles, (400, 500), strict=True):
            handle.setopt(pycurl.URL, web.url)
            handle.setopt(pycurl.TIMEOUT_MS, milliseconds)
            multi.add(handle)
        ended = []
        while len(web.log) < 2 and not ended:
            ended += multi.ended()
            await asyncio.sleep(0.01)
        ended += multi.ended()
        multi.remove(first)
        await asyncio.sleep(0.6)
        ended += multi.ended()
        multi.close()
        return [code for handle, code, _ in ended if handle is second]

    assert asyncio.run(timed_out()) == [pycurl.E_OPERATION_TIMEDOUT]
