"""Log lines on stderr, as text or JSON, with no secret and no control code in them."""

from __future__ import annotations

import json
import logging
import os
import sys
import time
from typing import Any

from skitter._model.text import printable, redact
from skitter._settings.settings import Settings

log = logging.getLogger("skitter")

CLEAR_LINE = "\r\x1b[K"
_LABELS = {logging.WARNING: "warning: ", logging.ERROR: "error: "}
_STANDARD = {*vars(logging.makeLogRecord({})), "message"}


def can_redraw() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lines = [_LABELS.get(record.levelno, "") + record.getMessage()]
        if hint := getattr(record, "hint", None):
            lines.append(f"hint: {hint}")
        if record.exc_info and log.isEnabledFor(logging.DEBUG):
            lines += [f"  {line}" for line in self.formatException(record.exc_info).splitlines()]
        # The progress line is drawn again after this one.
        return (CLEAR_LINE if can_redraw() else "") + "\n".join(printable(redact(line)) for line in lines)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = (
            time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(record.created)) + f".{int(record.msecs):03d}Z"
        )
        entry = {"time": moment, "level": record.levelname.lower(), "message": record.getMessage().strip()}
        entry |= {
            name: value for name, value in vars(record).items() if name not in _STANDARD and value is not None
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(_redacted(entry))


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(name): _redacted(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(inner) for inner in value]
    return value if value is None or isinstance(value, int | float) else redact(str(value))


def start_logging(settings: Settings) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Json() if settings.log_format == "json" else _Text())
    log.handlers[:] = [handler]
    log.propagate = logging.raiseExceptions = False
    log.setLevel(logging.DEBUG if settings.verbose else logging.ERROR if settings.quiet else logging.INFO)


def report_error(message: str, hint: str | None, log_format: str) -> None:
    if not log.handlers:
        start_logging(Settings(log_format=log_format))
    log.error("%s", message, extra={"hint": hint})
