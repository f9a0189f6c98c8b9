"""What the outputs to servers share: their patience, and the wording of their failures."""

from __future__ import annotations

from skitter._model.errors import OutputError, OutputUnavailableError
from skitter._model.server_urls import describe

CONNECT_SECONDS = 5
ANSWER_SECONDS = 30


def unavailable(url: str, cause: object) -> OutputUnavailableError:
    return OutputUnavailableError(describe(url, cause))


def refused(url: str, cause: object, hint: str) -> OutputError:
    return OutputError(describe(url, cause), hint)
