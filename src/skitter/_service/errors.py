"""A request that the service refuses, or could not carry out."""

from __future__ import annotations

from typing import Any

from skitter._model.errors import SkitterError


class ApiError(SkitterError):
    """`status` is the HTTP status, and `code` the protocol's name for the cause."""

    def __init__(self, status: int, message: str, code: str | None = None, details: Any = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.details = details
