"""Telling a caller and the log of an exception, without a secret."""

from __future__ import annotations

import logging
from traceback import extract_tb

from skitter._model.errors import SkitterError, UsageError
from skitter._model.text import redact
from skitter._service.errors import ApiError

log = logging.getLogger("skitter")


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
