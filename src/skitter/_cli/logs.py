"""Log lines on stderr, as text or JSON, with no secret and no control code in them."""

from __future__ import annotations

import json
import logging
import sys
import time

from skitter._rules.settings import Settings
from skitter._rules.text import printable, redact

log = logging.getLogger("skitter")

CLEAR_LINE = "\r\x1b[K"
_LABELS = {logging.WARNING: "warning: ", logging.ERROR: "error: "}
_STANDARD = {*vars(logging.makeLogRecord({})), "message"}


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = _LABELS.get(record.levelno, "") + printable(redact(record.getMessage()))
        hint = getattr(record, "hint", None)
        # The progress line is drawn again after this one.
        return (CLEAR_LINE if sys.stderr.isatty() else "") + line + (f"\nhint: {hint}" if hint else "")


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = (
            time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(record.created)) + f".{int(record.msecs):03d}Z"
        )
        entry = {"time": moment, "level": record.levelname.lower(), "message": record.getMessage()}
        entry |= {
            name: value for name, value in vars(record).items() if name not in _STANDARD and value is not None
        }
        return json.dumps(
            {name: redact(v) if isinstance(v, str) else v for name, v in entry.items()}, default=str
        )


def start_logging(settings: Settings) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Json() if settings.log_format == "json" else _Text())
    log.handlers[:] = [handler]
    log.propagate = logging.raiseExceptions = False
    log.setLevel(logging.DEBUG if settings.verbose else logging.ERROR if settings.quiet else logging.INFO)


def report_error(message: str, hint: str | None) -> None:
    if not log.handlers:
        start_logging(Settings())
    log.error("%s", message, extra={"hint": hint})
