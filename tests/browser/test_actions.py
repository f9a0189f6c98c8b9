"""The service's fields that need the browser, from a request to what its document gains."""

import asyncio
import json
import re
from functools import partial
from pathlib import Path

import pytest
from firecrawl.v2 import types
from firecrawl.v2.utils.validation import prepare_scrape_options
from PIL import Image

from skitter._engine.shared import SharedEngine
from skitter._job.fetching import fetch
from skitter._model.secrets import Secrets
from skitter._service.actions import browser_fields, browser_settings
from skitter._service.errors import ApiError
from skitter._service.work import Workspace
from skitter._settings.settings import Settings, layered
from support.needs import need_program
from support.web import Reply, html

FILES = "http://service.test/files/1"
FORM = """<!DOCTYPE html><meta name=viewport content="width=device-width"><title>Form</title>
<body style="margin: 0; height: 3000px"><form action=/found><input name=q></form><img src=/logo.png>"""
STATE = (
    "[innerWidth, navigator.maxTouchPoints, localStorage.seen ?? null, document.cookie, navigator.userAgent]"
)


@pytest.fixture
def workspace(tmp_path):
    need_program("chromium")
    return Workspace("1", str(tmp_path), str(tmp_path / "files"), FILES)


def document_of(workspace, page):
    return {"markdown": page.markdown, **browser_fields(page, workspace)}


async def scrape(engine, workspace, url, **options):
    """The fields are those that the real client would send."""
    own, visits = (
        browser_settings(prepare_scrape_options(types.ScrapeOptions(**options)), engine.settings, workspace),
        [],
    )
    settings = layered(engine.settings, own, Settings(parse=partial(document_of, workspace)))
    await fetch([url], settings, Secrets(), (), lambda _, visit: visits.append(visit), engine)
    if not visits[0].parsed:
        return visits[0].reason, visits[0].detail
    return types.Document(**json.loads(visits[0].parsed.items[0]))


def script(code):
    return types.ExecuteJavascriptAction(script=code)


def test_every_action_and_format_gives_its_result_and_no_request_sees_anothers_tab(web, workspace):
    web.replies("/", Reply(body=FORM))
    web.replies("/found?q=green+tea", Reply(body=html("Green tea")))
    web.replies(
        "/late",
        Reply(body="<p id=p></p><script>setInterval(() => p.textContent = 'Came late', 2000)</script>"),
    )
    web.file("/notes.txt", "Plain notes.", "text/plain")
    actions = [
        script("localStorage.seen = 'yes'; document.cookie = 'a=b'; return {tea: [1]}"),
        types.ScrollAction(direction="down"),
        script("scrollY"),
        types.ScreenshotAction(quality=50, viewport=types.Viewport(width=300, height=200)),
        types.ClickAction(selector="input"),
        types.WriteAction(text="green tea"),
        types.ScrapeAction(),
        types.PressAction(key="Enter"),
        types.WaitAction(selector="h1"),
        types.ScrapeAction(),
        types.PDFAction(format="A5", landscape=True),
    ]
    whole = types.ScreenshotFormat(full_page=True, viewport={"width": 500, "height": 400})

    async def story():
        engine = SharedEngine(Settings(allow_private=True, delay=0, processes=1), Secrets())
        ask = partial(scrape, engine, workspace)
        try:
            first = await asyncio.gather(
                ask(web.url, actions=actions),
                ask(web.url, formats=[whole]),
                ask(web.url + "late", wait_for=2000),
                ask(web.url + "notes.txt", formats=["screenshot"]),
                ask(web.url, actions=[types.ScrapeAction(), script("tea.pour()")]),
            )
            return *first, await ask(web.url, mobile=True, formats=["screenshot"], actions=[script(STATE)])
        finally:
            await engine.close()

    acted, pictured, late, notes, failed, phone = asyncio.run(story())

    def file(url):
        assert re.fullmatch(FILES + r"/[0-9a-f]{32}\.(png|jpg|pdf)", url)
        return Path(workspace.files, url.rpartition("/")[2])

    def picture(url):
        with Image.open(file(url)) as image:
            return image.format, image.size

    assert "Green tea" in acted.markdown and acted.screenshot is None
    assert acted.actions["javascriptReturns"] == [
        {"type": "object", "value": {"tea": [1]}},
        {"type": "number", "value": 800},
    ]
    assert [each["url"] for each in acted.actions["scrapes"]] == [web.url, web.url + "found?q=green+tea"]
    assert "<title>Form</title>" in acted.actions["scrapes"][0]["html"]
    assert [picture(url) for url in acted.actions["screenshots"]] == [("JPEG", (300, 200))]
    assert file(acted.actions["pdfs"][0]).read_bytes().startswith(b"%PDF")
    assert picture(pictured.screenshot) == ("PNG", (500, 3000)) and pictured.actions is None
    assert web.seen("/logo.png") and "Came late" in late.markdown
    assert "Only an HTML page" in notes.warning
    assert failed == ("step", "step 2 (executeJavascript): ReferenceError: tea is not defined")
    assert phone.actions["javascriptReturns"][0]["value"] == [
        390,
        1,
        None,
        "",
        web.log[0].headers["User-Agent"],
    ]
    assert picture(phone.screenshot) == ("PNG", (390, 844))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"actions": {}}, "actions: must be a list"),
        ({"actions": ["click"]}, "actions[0]: expected names and values"),
        ({"actions": [{"type": "scrape"}] * 51}, "actions: at most 50"),
        ({"actions": [{"type": "scrape"}, {"type": ["fly"]}]}, "actions[1].type: must be one of"),
        (
            {"actions": [{"type": "click", "selector": "xpath=//a"}]},
            "actions[0].selector: 'xpath=//a' is not a CSS",
        ),
        ({"actions": [{"type": "write"}]}, "actions[0].text: missing"),
        ({"actions": [{"type": "press", "key": "ctrl+v"}]}, "actions[0].key: pasting is refused"),
        ({"actions": [{"type": "pdf", "scale": 9}]}, "actions[0].scale: must be a number from 0.1 to 2"),
        (
            {"actions": [{"type": "wait", "milliseconds": 40_000}], "waitFor": 20_001},
            "60,000 milliseconds in all",
        ),
        ({"waitFor": -1}, "waitFor: must be a whole number"),
        ({"mobile": "yes"}, "mobile: must be true or false"),
        ({"formats": ["html", {"type": "screenshot", "quality": 0}]}, "formats[1].quality"),
        (
            {"formats": [{"type": "screenshot", "viewport": {"width": 10**6, "height": 1}}]},
            "formats[0].viewport",
        ),
    ],
)
def test_a_bad_field_is_a_400_that_names_it(workspace, fields, words):
    with pytest.raises(ApiError, match=re.escape(words)) as raised:
        browser_settings(fields, Settings(), workspace)
    assert raised.value.status == 400


@pytest.mark.parametrize("server", [Settings(render="never"), Settings(browser="/no/such/browser")])
def test_without_a_browser_only_what_needs_one_is_refused(workspace, server):
    idle = {"actions": [], "waitFor": 0, "mobile": False, "formats": ["markdown"]}
    assert browser_settings(idle, server, workspace) == Settings()
    with pytest.raises(ApiError, match="mobile needs a browser"):
        browser_settings(idle | {"mobile": True}, server, workspace)
