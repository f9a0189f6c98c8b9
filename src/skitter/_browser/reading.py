"""From a loaded page to its result: wait, take the steps, click, call the user's function, and read."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from html import escape
from math import inf
from typing import NamedTuple

from skitter._browser import on_page
from skitter._browser.clicking import Clicker
from skitter._browser.live_page import LivePage
from skitter._browser.steps import File, Results, StepRunner
from skitter._extract.scraping import loaded
from skitter._policy.render_policy import steps_for
from skitter._settings.steps import LONGEST_PAUSE_MS, Step

# A page that leaves with less text than this was only a redirect.
_NEARLY_EMPTY = 200


class Rendered(NamedTuple):
    """With a `location`, the page did nothing but send the browser there."""

    html: bytes = b""
    location: str | None = None
    # For --screenshots, and for the service's format.
    picture: bytes | None = None
    screenshot: File | None = None
    results: Results | None = None
    # Each goes on from the page's URL. A warning is given once in a crawl, and a loss for every page.
    warnings: Sequence[str] = ()
    losses: Sequence[str] = ()
    # Those of --click and --capture that matched.
    clicked: Collection[str] = ()
    captured: Collection[str] = ()
    # Where a step or a click fetched JSON that nothing captured.
    uncaptured: str | None = None


async def read(live: LivePage) -> Rendered:
    settings, traffic = live.settings, live.traffic
    steps = steps_for(settings, traffic.url)
    pauses = sum(step.milliseconds or 0 for step in steps) + settings._pause
    runner = StepRunner(live, (LONGEST_PAUSE_MS - pauses) / 1000 if settings._actions else inf)
    clicker = Clicker(live, runner, traffic.crawls_links and not steps)
    size = await live.settle(settings.wait_for)
    onward, missed = traffic.onward, traffic.missed
    if not (onward and (await live.size())[1] < _NEARLY_EMPTY):
        if settings._pause:
            steps = [Step("wait", milliseconds=settings._pause), *steps]
        await _interact(live, steps, runner, clicker, size)
    # After a step, a page goes where its scripts send it.
    onward = traffic.onward or (None if traffic.navigations else onward)
    shown = (await live.size())[1]
    if onward and shown < _NEARLY_EMPTY:
        return Rendered(location=onward)
    html = await clicker.with_lost_rows(await live.html(onward))
    links = "".join(f'<a href="{escape(link)}"></a>' for link in clicker.links)
    html = runner.masked(f"{links}</body>".join(html.rsplit("</body>", 1)) if links else html)
    warnings = [": --click met a link, so what that leads to is crawled as a page of its own"] * bool(links)
    if (missed := missed or traffic.missed) and shown < _NEARLY_EMPTY and not clicker.losses:
        warnings.append(f" is nearly empty once rendered, and {missed}")
    if traffic.captures.misfit:
        warnings.append(f": --capture leaves out {traffic.captures.misfit}, which is not JSON")
    screenshot = None
    if settings._screenshot:
        async with runner.named("screenshot"):
            screenshot = await runner.screenshot(settings._screenshot)
    return Rendered(
        traffic.captures.added_to(html, runner.masked),
        picture=await live.picture() if settings.screenshots else None,
        screenshot=screenshot,
        results=runner.results,
        warnings=warnings,
        losses=clicker.losses,
        clicked=clicker.clicks.keys(),
        captured=traffic.captures.matched,
        uncaptured=traffic.captures.passed_over,
    )


async def _interact(
    live: LivePage, steps: Sequence[Step], runner: StepRunner, clicker: Clicker, size: str
) -> None:
    settings, traffic = live.settings, live.traffic
    for step in steps:
        await runner.run(step)
    if settings.scroll:
        await live.scroll_to_end(size)
    await clicker.run()
    if function := settings.on_page:
        async with runner.named("on_page"):
            traffic.begin_step()
            await on_page.call(loaded(function), live)
