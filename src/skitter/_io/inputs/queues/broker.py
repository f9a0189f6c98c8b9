"""What a seed queue needs from each kind of broker."""

from __future__ import annotations

from typing import Protocol

TIMEOUT_SECONDS = 2.0
GROUP = "skitter"
DEFAULT_NAME = "seeds"


class BrokerUnavailableError(Exception):
    """The broker does not answer now, and may later."""


class Broker(Protocol):
    def connect(self) -> None:
        """Connect, unless connected."""

    def fetch(self, limit: int, timeout: float) -> list[bytes]: ...

    def acknowledge(self) -> None: ...

    def close(self) -> None:
        """Hand back what was not acknowledged. Raises nothing."""
