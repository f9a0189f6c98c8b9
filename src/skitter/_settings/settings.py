"""Every setting, declared once."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

from skitter._model.errors import UsageError
from skitter._model.fields import PageType
from skitter._model.wording import suggest
from skitter._settings import values as v
from skitter._settings.declaration import Group, Setting

if TYPE_CHECKING:
    from skitter._settings.steps import Step

MOST_PARSERS = 8
# These turn on --render auto, unless --render is given.
BROWSER_SETTINGS = ("click", "steps", "on_page", "capture")

_state = Group("State", remembered=False)
_seeds = Group("Seeds")
_scope = Group("Scope")
_pace = Group("Pace")
_identity = Group("Identity")
_requests = Group("Requests")
_content = Group("Content")
_rendering = Group("Rendering")
_limits = Group("Limits")
_refresh = Group("Refresh")
_checking = Group("Checking")
_streams = Group("Streams", remembered=False)
_output = Group("Output", remembered=False)
_service = Group("Service", remembered=False)
# What only the service sets. These have no flag, and are no part of the public interface.
_internal = Group("Internal")

_texts = v.several(v.text)
_at_least_one = v.positive(v.count)
_some_time = v.positive(v.duration)
_some_bytes = v.positive(v.size)


def _steps(value: Any) -> Any:
    """A list of steps, or the name of their file, which `configure` reads."""
    if value == ():
        # The default, which every command reads as it starts.
        return value
    from skitter._settings.steps import read_steps

    return v.text(value) if isinstance(value, str | PathLike) else read_steps(value)


class Settings:
    """A frozen set of settings: `Settings(max_pages=100, delay="1s")`. Durations are held in seconds."""

    # fmt: off
    state: str | None = _state(None, v.text, "FILE|URL",
        "Where the crawl lives: a SQLite file or a postgresql:// URL. Default: a file named after the seeds.")
    name: str = _state("default", v.text, "NAME", "The crawl's name in a PostgreSQL database.")
    fresh: bool = _state(False, v.switch, "", "Discard the stored crawl and start over.")
    config: str | None = _state(None, v.text, "FILE", "Read settings from a TOML, YAML or JSON file.")
    lease: float = _state("15s", _some_time, "DURATION",
        "How soon a dead worker's hosts move to the others.", remembered=True)
    key_file: str | None = _state(None, v.text, "FILE",
        "The key that seals the forms and cookies of a --parse crawl. Default: ~/.local/state/skitter/key.")

    input: tuple[str, ...] = _seeds((), _texts, "FILE|URL",
        "Read seeds from a file, - (stdin), redis://, kafka:// or amqp://.", "-i", remembered=False)
    sitemaps: bool | None = _seeds(None, v.switch, "",
        "Read sitemaps. Default: on, unless --depth or --no-follow is set.")

    scope: str = _scope("path", v.one_of("path", "host", "domain", "any"), "path|host|domain|any",
        "How far from the seeds to go. path: under a seed's directory.")
    include: tuple[str, ...] = _scope((), v.several(v.pattern), "REGEX", "Follow only URLs that match.")
    exclude: tuple[str, ...] = _scope((), v.several(v.pattern), "REGEX", "Skip URLs that match.")
    depth: int | None = _scope(None, v.count, "N", "Most links away from a seed; seeds are 0.", "-d")
    max_pages: int | None = _scope(None, _at_least_one, "N", "Stop at exactly this many pages.")
    max_host_pages: int | None = _scope(None, _at_least_one, "N", "Most pages from one host.")
    max_time: float | None = _scope(None, _some_time, "DURATION", "Stop each run after this long.")
    order: str = _scope("bfs", v.one_of("bfs", "dfs", "best"), "bfs|dfs|best",
        "Shallow, deep or important pages first.")
    priority: tuple[str, ...] = _scope((), v.several(v.weighting, "="), "REGEX=N",
        "Fetch matching hosts or URLs sooner (N above 0) or later (below).")
    follow: bool = _scope(True, v.switch, "", "Follow links. Without, only --next and requests from --parse lead on.")
    next: str | None = _scope(None, v.nonblank, "SELECTOR",
        "Follow a pager to its end: the link that CSS or XPath finds, or the URL at json:PATH.")
    traps: bool = _scope(True, v.switch, "",
        "Cut endless paths, calendars, queries and filters, and the tool pages of wikis and blogs.")
    merge_mirrors: bool = _scope(True, v.switch, "", "Crawl a site with several names only once.")

    delay: float = _pace("200ms", v.duration, "DURATION",
        "Least time between requests to a host. With 0, a slow host adds none; Crawl-delay still holds.")
    host_concurrency: int = _pace(2, _at_least_one, "N", "Requests at once to one host.")
    ip_concurrency: int = _pace(16, _at_least_one, "N",
        "Requests at once to one address; never below --host-concurrency.")
    concurrency: int = _pace(256, _at_least_one, "N", "Requests at once from this process.")
    rate: float | None = _pace(None, v.positive(v.rate), "N[/m]", "Requests a second for the whole crawl.")
    burst: int = _pace(1, _at_least_one, "N", "Requests that may start together under --rate.")
    max_bandwidth: int | None = _pace(None, _some_bytes, "SIZE", "Bytes a second for this process.")
    jitter: float = _pace(0, v.number, "FRACTION", "Lengthen each delay at random, by up to this share.")
    max_wait: float = _pace("5m", v.duration, "DURATION", "Postpone a host that asks for a longer pause.")
    processes: int | None = _pace(None, _at_least_one, "N",
        "Parser processes. Default: one for each usable core, up to 8.", remembered=False)

    user_agent: tuple[str, ...] = _identity((), v.several(v.line), "AGENT",
        "The User-Agent; repeat to rotate. Default: skitter/VERSION.", "-A")
    contact: str | None = _identity(None, v.line, "EMAIL|URL", "How to reach you: sent as From and in the agent.")
    robots_agent: str = _identity("skitter", v.line, "TOKEN",
        "The name that robots.txt and robots tags are matched on, whatever the User-Agent.")
    ignore_robots: bool = _identity(False, v.switch, "", "Ignore robots.txt, noindex and nofollow.")
    ignore_nofollow: bool = _identity(False, v.switch, "", "Follow links marked nofollow. robots.txt still holds.")
    ignore_noindex: bool = _identity(False, v.switch, "", "Record pages marked noindex. robots.txt still holds.")

    header: tuple[str, ...] = _requests((), v.several(v.header, ": "), "'NAME: VALUE'",
        "A header for the seeds' origins.", "-H", remembered=False)
    user: str | None = _requests(None, v.login, "USER:PASSWORD",
        "Basic authentication for the seeds' origins.", "-u", remembered=False)
    login: str | None = _requests(None, v.text, "URL",
        "Sign in through the form on this page, and again when the session ends.", remembered=False)
    login_field: tuple[str, ...] = _requests((), v.several(v.form_field, "="), "NAME=VALUE",
        "What to type into the --login form.", remembered=False)
    cookie: tuple[str, ...] = _requests((), v.several(v.line, "="), "NAME=VALUE|FILE",
        "Cookies for the seeds' origins, or a cookies.txt to read.", "-b", remembered=False)
    cookie_jar: str | None = _requests(None, v.text, "FILE",
        "A cookies.txt that is read at the start and kept up to date.", remembered=False)
    proxy: tuple[str, ...] = _requests((), _texts, "URL",
        "An HTTP or SOCKS proxy; repeat for a pool. none: go direct.", "-x", remembered=False)
    proxy_file: str | None = _requests(None, v.text, "FILE", "Proxies, one a line.", remembered=False)
    proxy_cacert: str | None = _requests(None, v.text, "FILE",
        "Trust the certificates in this file for https proxies.", remembered=False)
    proxy_insecure: bool = _requests(False, v.switch, "", "Do not check https proxies' certificates.", remembered=False)
    timeout: float = _requests("60s", _some_time, "DURATION", "Longest time for one request.")
    connect_timeout: float = _requests("10s", _some_time, "DURATION", "Longest time to connect.")
    low_speed: str | None = _requests(None, v.low_speed, "SIZE[:DURATION]",
        "Give up on a transfer that stays under SIZE a second for DURATION, or else for 30s.")
    retries: int = _requests(3, v.count, "N", "Further tries after a temporary fault.")
    retry_delay: float = _requests("1s", v.duration, "DURATION", "The first wait before a retry; it doubles.")
    retry_failed: bool = _requests(False, v.switch, "", "Queue the failed URLs again.", remembered=False)
    resend_posts: bool = _requests(False, v.switch, "",
        "Send again each POST that may have arrived, but whose answer did not.", remembered=False)
    max_size: int = _requests("32MB", _some_bytes, "SIZE", "Largest body, counted after decoding.")
    cacert: str | None = _requests(None, v.text, "FILE", "Trust the certificates in this file.")
    capath: str | None = _requests(None, v.text, "FOLDER", "Trust the certificates in this folder.")
    client_cert: str | None = _requests(None, v.text, "FILE",
        "A certificate (PEM) to show to the seeds' origins.", remembered=False)
    client_key: str | None = _requests(None, v.text, "FILE",
        "The private key of --client-cert, unless that file holds it.", remembered=False)
    insecure: bool = _requests(False, v.switch, "", "Do not check certificates.", "-k")
    resolve: tuple[str, ...] = _requests((), v.several(v.address_rule), "HOST:PORT:ADDRESS",
        "Use this address for a host. HOST and PORT may be *.")
    allow_private: bool = _requests(False, v.switch, "", "Follow links to private and loopback addresses.")

    fields: tuple[str, ...] = _content((), v.names, "A,B,C", "The fields to write, in order, such as url,title.")
    keep: tuple[str, ...] = _content((), v.several(v.pattern), "REGEX",
        "Record only pages whose URL matches. The others are still followed.")
    require: tuple[str, ...] = _content((), _texts, "SELECTOR",
        "Record only pages that have such an element, or a value at json:PATH. The others are still followed.")
    type: tuple[str, ...] = _content((), v.names, "MEDIA-TYPE",
        "Record only these types, such as application/pdf or image/*. Pages are still followed.")
    page_type: tuple[str, ...] = _content((), v.some_of(*PageType), "TYPE",
        f"Record only these kinds of page: {', '.join(PageType)}. The others are still followed.")
    whole_page: bool = _content(False, v.switch, "", "Keep navigation and footers in the content.")
    chunk_size: int = _content(2000, _at_least_one, "N", "Most characters in a chunk.")
    each: str | None = _content(None, v.text, "SELECTOR",
        "Scrape one item from each matching element, or each value of json:PATH or jsonld:TYPE.")
    select: tuple[str, ...] = _content((), v.several(v.assignment, "="), "NAME=SELECTOR",
        "Scrape a field with CSS, XPath or json:PATH (JMESPath). NAME[] collects every match.")
    item_key: str | None = _content(None, v.nonblank, "FIELD",
        "Items with one value in this field are one item, and refresh outputs those that differ.")
    parse: Callable[..., Any] | str | None = _content(None, v.function, "MODULE:FUNCTION",
        "A function that takes each page and yields items and requests.")
    extractor: Mapping[str, Any] = _content((), v.functions_by_name, "TYPE=MODULE:FUNCTION",
        "Read a media type with your own function.")
    media: bool = _content(False, v.switch, "", "Record images, audio and video too.")
    unreadable: bool = _content(False, v.switch, "",
        "Record archives and damaged or encrypted files too, with no text. --save-files turns it on.")
    bodies: bool = _content(True, v.switch, "", "Store bodies, for later export, selectors and WARC.")
    bodies_at: str | None = _content(None, v.folder_or_bucket, "FOLDER|URL",
        "Keep bodies, content and links outside the state, in a folder or at s3://BUCKET/PREFIX.")

    render: str = _rendering("never", v.one_of("never", "auto", "always"), "never|auto|always",
        "Run pages in Chromium. auto: only those that scripts seem to build.")
    wait_for: str | None = _rendering(None, v.text, "SELECTOR", "Wait until this CSS selector matches.")
    scroll: bool = _rendering(False, v.switch, "", "Scroll until the page stops growing.")
    click: tuple[str, ...] = _rendering((), _texts, "SELECTOR",
        "Click this, such as a Load more button, until it is gone or has no effect; up to 100 times.")
    steps: tuple[Step, ...] | str | None = _rendering(None, _steps, "FILE",
        "Wait, click, write, press and scroll as this TOML, YAML or JSON file says.", remembered=False)
    on_page: Callable[..., Any] | str | None = _rendering(None, v.function, "MODULE:FUNCTION",
        "A function that takes each page's Playwright page before it is read.")
    capture: tuple[str, ...] = _rendering((), v.several(v.pattern), "REGEX",
        "Keep the JSON that a page fetches from matching URLs, for json: selectors.")
    screenshots: str | None = _rendering(None, v.text, "FOLDER", "Save a PNG of each rendered page.")
    tabs: int = _rendering(4, _at_least_one, "N", "Pages rendered at once.")
    browser: str | None = _rendering(None, v.text, "FILE", "The Chromium to run.", remembered=False)

    max_url_length: int = _limits(2048, _at_least_one, "N", "Longest URL, in characters.")
    max_redirects: int = _limits(20, v.count, "N", "Longest chain of redirects.")
    max_links: int = _limits(200_000, _at_least_one, "N", "Most links on a page.")
    parse_timeout: float = _limits("30s", _some_time, "DURATION", "Longest time to parse a page.")
    parse_memory: int = _limits("2GB", _some_bytes, "SIZE", "Most memory for a parser process.")

    due: bool = _refresh(False, v.switch, "", "Revisit only what the schedule says is due.", remembered=False)
    watch: bool = _refresh(False, v.switch, "", "Keep revisiting what is due until stopped.", remembered=False)
    min_revisit: float = _refresh("1m", _some_time, "DURATION", "Shortest time between visits to a page.")
    max_revisit: float = _refresh("1y", _some_time, "DURATION", "Longest time between visits to a page.")
    keep_changes: int = _refresh(5, _at_least_one, "N", "Changes kept for each page; older ones are pruned.")

    fragments: bool = _checking(False, v.switch, "", "Also report links to anchors that do not exist.")
    accept: tuple[str, ...] = _checking((), v.status_ranges, "CODES",
        "Statuses that do not count as broken, such as 403,500-599.")

    protocol: str = _streams("auto", v.one_of("auto", "sse", "jsonl", "json", "xml"), "auto|sse|jsonl|json|xml",
        "What an http(s) stream holds. auto: tell by its type and first bytes.")
    path: str | None = _streams(None, v.text, "PATH",
        "Where the records are: results.item in JSON, an element's name in XML.")
    send: tuple[str, ...] = _streams((), _texts, "MESSAGE", "Send this each time a WebSocket connects.")
    max_items: int | None = _streams(None, _at_least_one, "N", "Stop after this many records.")
    idle_timeout: float = _streams("5m", _some_time, "DURATION", "Longest silence before a stream counts as cut.")
    max_record_size: int = _streams("16MB", _some_bytes, "SIZE", "Largest single record.")

    output: tuple[str, ...] = _output((), _texts, "FILE|URL",
        "Where records go: a .jsonl, .csv, .parquet or .sqlite file, a FOLDER/ of Markdown, or the URL of a "
        "database, queue or webhook. Default: stdout.", "-o")
    format: str | None = _output(None, v.text, "FORMAT",
        "The format, such as csv or json, where the output's name does not say.", "-f")
    links: str = _output("keep", v.one_of("keep", "none", "local"), "keep|none|local",
        "Links in Markdown. none: only their text. local: in a folder output, to its own files.", remembered=True)
    save_files: str | None = _output(None, v.text, "FOLDER",
        "Save each document and archive as the file it is; with --media, images, audio and video too.")
    webhook_secret: str | None = _output(None, v.text, "SECRET", "Sign what is sent to a webhook, with HMAC-SHA256.")
    listen: str | None = _output(None, v.endpoint, "[HOST:]PORT",
        "Serve /metrics, /healthz and a live page that searches the crawl, with no login.")
    quiet: bool = _output(False, v.switch, "", "Show errors only.", "-q")
    verbose: bool = _output(False, v.switch, "", "Log every URL.", "-v")
    log_format: str = _output("text", v.one_of("text", "json"), "text|json", "How logs are written.")

    data: str = _service("skitter-data", v.text, "FOLDER", "Where the service keeps its jobs.")
    api_key: str | None = _service(None, v.line, "KEY",
        "The key that callers must send. Without one, only this machine is served.")

    _trusts_seeds: bool = _internal(True, v.switch, "", "A seed lifts the address guard.", remembered=False)
    _actions: tuple[Step, ...] = _internal((), _steps, "", "Steps for every page.", remembered=False)
    _pause: int = _internal(0, v.count, "", "Milliseconds to wait before them.", remembered=False)
    _mobile: bool = _internal(False, v.switch, "", "A phone's screen and touch.", remembered=False)
    _screenshot: Step | None = _internal(None, v.as_given, "", "The picture to take last.", remembered=False)
    _files: str | None = _internal(None, v.text, "", "The folder for pictures and PDFs.", remembered=False)
    _parser: Callable[..., Any] | None = _internal(None, v.function, "",
        "Made in each parser process in place of a `Parser`, with the same arguments.", remembered=False)
    _review: Callable[..., Any] | None = _internal(None, v.function, "",
        "Takes each visit that is about to be committed, and returns it or another.", remembered=False)
    _accept_language: str | None = _internal(None, v.line, "", "Sent to every host.")
    _names_sources: bool = _internal(False, v.switch, "", "A task carries the URL that redirected to it.")
    _lists_pages: bool = _internal(False, v.switch, "",
        "Each spelling of a seed gets a page of its own, wherever it redirects, and even if that is an error page.")
    _include_paths: tuple[str, ...] = _internal((), _texts, "", "As --include and besides it, in RE2, on the path.")
    _exclude_paths: tuple[str, ...] = _internal((), _texts, "", "As --exclude, in RE2, on the path.")
    _matches_whole_url: bool = _internal(False, v.switch, "", "Those two are matched on the whole URL.")
    _seeds_are_folders: bool = _internal(False, v.switch, "", "The seed /docs brings only /docs/ into scope.")
    _external_hop: bool = _internal(False, v.switch, "", "Fetch links to other sites, and follow none of theirs.")
    _sitemaps_list_seeds: bool = _internal(False, v.switch, "", "The URLs in every sitemap are at depth 0.")
    _visit_field: str | None = _internal(None, v.text, "",
        "A field of items that tells of the visit. Every revisit makes it anew, and it is no change to the page.")
    _ignores_query: bool = _internal(False, v.switch, "", "URLs that differ only in their query are one.")
    # fmt: on

    _given: dict[str, Any]

    def __init__(self, **values: Any) -> None:
        given = dict(_read(key, value) for key, value in values.items())
        vars(self).update(_DEFAULTS, **given, _given=given)
        if "render" not in given and any(map(given.get, BROWSER_SETTINGS)):
            vars(self)["render"] = "auto"
        # A bound that was set moves the default of the other out of its way.
        if "max_revisit" not in given:
            vars(self)["max_revisit"] = max(self.min_revisit, self.max_revisit)
        elif "min_revisit" not in given:
            vars(self)["min_revisit"] = min(self.min_revisit, self.max_revisit)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("Settings are frozen")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and all(vars(self)[name] == vars(other)[name] for name in SETTINGS)

    def __repr__(self) -> str:
        # What the state may not remember can hold a password.
        shown = (
            f"{k}={value!r}" if SETTINGS[k].remembered else f"{k}=..." for k, value in self._given.items()
        )
        return f"Settings({', '.join(shown)})"


SETTINGS = {name: s._replace(name=name) for name, s in vars(Settings).items() if isinstance(s, Setting)}
PUBLIC_SETTINGS = {name: setting for name, setting in SETTINGS.items() if setting.group != _internal.title}
_DEFAULTS = {name: setting.value_of(None) for name, setting in SETTINGS.items()}


def _read(key: str, value: Any) -> tuple[str, Any]:
    name = key.replace("-", "_")
    if name in SETTINGS:
        return name, SETTINGS[name].value_of(value)
    negated = SETTINGS.get(name.removeprefix("no_"))
    if negated and negated.read is v.switch:
        return negated.name, not negated.value_of(value or False)
    raise UsageError(f"unknown setting {key!r}", suggest(name, PUBLIC_SETTINGS))


def given(settings: Settings) -> dict[str, Any]:
    """The values that were set, as opposed to defaults."""
    return dict(settings._given)


def layered(*layers: Settings) -> Settings:
    """Later layers beat earlier ones."""
    return Settings(**{name: value for layer in layers for name, value in layer._given.items()})


def memory_of(settings: Settings) -> dict[str, Any]:
    """What a state may remember: no secret, and no function that only this process has."""
    memory = {name: value for name, value in settings._given.items() if SETTINGS[name].remembered}
    if callable(settings.parse):
        del memory["parse"]
    if callable(settings.on_page):
        del memory["on_page"]
    if settings.render != "never":
        memory["render"] = settings.render
    if settings.extractor:
        memory["extractor"] = {kind: f for kind, f in settings.extractor.items() if isinstance(f, str)}
    return memory
