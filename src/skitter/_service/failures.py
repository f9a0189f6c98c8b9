"""Telling a caller and the log of a failure, without a secret."""

from __future__ import annotations

import logging
from traceback import extract_tb

from skitter._model.errors import SkitterError, UsageError
from skitter._model.reasons import Reason
from skitter._model.text import redact
from skitter._service.errors import ApiError

log = logging.getLogger("skitter")

_CODES = {
    Reason.TIMEOUT: "SCRAPE_TIMEOUT",
    Reason.DNS: "SCRAPE_DNS_RESOLUTION_ERROR",
    Reason.TLS: "SCRAPE_SSL_ERROR",
    Reason.CERTIFICATE: "SCRAPE_SSL_ERROR",
    Reason.STEP: "SCRAPE_ACTION_ERROR",
}


def code_for(reason: Reason, detail: str | None = None) -> str:
    """The protocol's name for why a URL gave no document."""
    # A name that cannot be looked up just now is one more host that cannot be reached, to the engine.
    is_lookup = reason is Reason.CONNECT and any(w in (detail or "") for w in ("not resolve", "look-up of"))
    return _CODES.get(Reason.DNS if is_lookup else reason, "SCRAPE_SITE_ERROR")


def as_api_error(error: BaseException) -> ApiError:
    """What is no fault of the caller's is logged too."""
    if isinstance(error, ApiError):
        return error
    if isinstance(error, SkitterError):
        message = redact(f"{error}; {error.hint}" if error.hint else str(error))
        if isinstance(error, UsageError):
            return ApiError(400, message)
        log.error("%s", message)
        return ApiError(500, redact(str(error)))
    # Only its kind and place: its text may quote a request's headers.
    kind = type(error).__name__ + (f": {error.strerror}" if isinstance(error, OSError) else "")
    frames = reversed(extract_tb(error.__traceback__)[-6:])
    log.error("unexpected %s at %s", kind, ", from ".join(f"{f.filename}:{f.lineno}" for f in frames))
    return ApiError(500, f"the server met an unexpected error ({kind}); its log says where")
