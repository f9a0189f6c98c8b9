"""Every command: its help, its settings and its module. Nothing heavy is imported until one runs."""

from __future__ import annotations

from skitter._cli.command import Command

_STATE = ("state", "name", "config")
_LOGGING = ("quiet", "verbose", "log_format")
_RUNNING = ("Scope", "Pace", "Identity", "Requests", "Content", "Rendering", "Limits", "Output", "sitemaps")
_SENDING = (
    *("user_agent", "contact", "header", "user", "cookie", "cookie_jar", "proxy", "proxy_file", "timeout"),
    *("connect_timeout", "low_speed", "retries", "retry_delay", "max_size", "cacert", "capath", "insecure"),
    *("resolve", "allow_private", "max_bandwidth", "max_redirects"),
)

COMMANDS = {
    "crawl": Command(
        "Start a crawl, or continue it",
        """skitter crawl https://docs.python.org/3/ -o docs.jsonl
        skitter crawl https://shop.example/ --each .product --select name=h2::text -o products.csv
        skitter crawl -i seeds.txt --state postgresql://db/crawl""",
        ("State", "Seeds", *_RUNNING, "min_revisit", "max_revisit", "keep_changes"),
        "crawl",
    ),
    "refresh": Command(
        "Revisit a crawl, and output what is new, changed or gone",
        """skitter refresh -o changes.jsonl
        skitter refresh --watch --max-revisit 1d --fields change,url,diff""",
        (*_STATE, "lease", "key_file", *_RUNNING, "Refresh"),
        "refresh",
    ),
    "check": Command(
        "Find broken links, and the pages that hold them",
        """skitter check https://example.com/
        skitter check https://example.com/ --fragments -o broken.csv""",
        ("State", "Seeds", *_RUNNING, "Checking"),
        "check",
    ),
    "export": Command(
        "Write rows from a stored crawl, with no network",
        """skitter export pages --unique --strip-template -o site/
        skitter export changes --since 7d -f csv
        skitter export items --select 'heading=h1::text'""",
        (*_STATE, "fields", "whole_page", "each", "select", "fragments", "output", "format", *_LOGGING),
        "export",
    ),
    "status": Command("Show a crawl's counts and progress", "skitter status --json", _STATE, "status"),
    "explain": Command(
        "Say why a URL was or was not fetched",
        "skitter explain https://example.com/missing",
        _STATE,
        "explain",
    ),
    "copy": Command(
        "Move a crawl between SQLite and PostgreSQL",
        "skitter copy docs.skitter postgresql://db/crawls --name docs",
        ("name", "fresh", *_LOGGING),
        "copy",
    ),
    "report": Command("Write one HTML page on a crawl", "skitter report -o report.html", _STATE, "report"),
    "stream": Command(
        "Read records from SSE, a WebSocket, or a huge JSON or XML body",
        """skitter stream https://example.com/events --max-items 100
        skitter stream wss://example.com/feed --send '{"subscribe": "trades"}' -o trades.jsonl
        skitter stream https://example.com/dump.json.gz --path results.item -o dump.parquet""",
        (*_STATE, "fresh", "Streams", "max_time", *_SENDING, "fields", "output", "format", *_LOGGING),
        "stream",
        (
            (
                "state",
                "A SQLite file or a postgresql:// URL, so that the next run goes on from the last event.",
            ),
            ("timeout", "Longest time for one connection."),
            ("max_size", "Most decoded bytes from one connection."),
        ),
    ),
    "plan": Command(
        "Estimate the time, bandwidth, disk and machines for a crawl",
        """skitter plan --pages 1e9 --days 30
        skitter plan --pages 1e7 --machines 2 --state pilot.skitter""",
        (*_STATE, "delay", "host_concurrency", "ip_concurrency", "concurrency", "rate", "max_bandwidth"),
        "plan",
    ),
    "url": Command(
        "Show the parts of a URL",
        """skitter url 'https://example.com/search/?q=green+tea'
        skitter url --base https://example.com/a/b ../c --json""",
        (),
        "url",
    ),
    "completion": Command(
        "Print a completion script for bash, zsh or fish",
        'eval "$(skitter completion bash)"',
        (),
        "completion",
    ),
}
