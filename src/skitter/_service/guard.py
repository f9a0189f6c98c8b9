"""Refusing a private address at once. The engine checks each address again as it connects."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from skitter._engine.shared import SharedEngine
from skitter._model.reasons import PageError, Reason
from skitter._model.urls import origin_of
from skitter._net.resolver import Resolver
from skitter._service.errors import ApiError

# Seconds. Some clients wait only five for the reply, and a name that is slower is left to the engine.
_PATIENCE = 3.0
_LOOKUPS_AT_ONCE = 32


async def refuse_private(url: str, engine: SharedEngine, resolver: Resolver | None = None) -> None:
    """`url` is as `seed_url` gives it. Raises a 403."""
    if await private_origins([url], engine, resolver):
        raise private_address(url)


def private_address(url: str) -> ApiError:
    advice = "if its callers may reach such addresses, start the server with --allow-private"
    return ApiError(403, f"{origin_of(url)} is at a private address; {advice}")


async def private_origins(
    urls: Iterable[str], engine: SharedEngine, resolver: Resolver | None = None
) -> set[str]:
    """Those of these URLs' origins, each with its closing slash, that are private."""
    if engine.settings.allow_private:
        return set()
    resolver = resolver or engine.resolver
    private, unknown = set(), []

    def note(origin: str, error: PageError) -> None:
        if error.reason is Reason.PRIVATE_ADDRESS:
            private.add(origin)

    for origin in dict.fromkeys(f"{origin_of(url)}/" for url in urls):
        try:
            if resolver.known(origin, named=False) is None:
                unknown.append(origin)
        except PageError as error:
            note(origin, error)

    async def look_up() -> None:
        while unknown:
            origin = unknown.pop()
            try:
                await resolver.addresses(origin, named=False)
            except PageError as error:
                note(origin, error)

    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE):
            await asyncio.gather(*(look_up() for _ in range(min(len(unknown), _LOOKUPS_AT_ONCE))))
    return private
