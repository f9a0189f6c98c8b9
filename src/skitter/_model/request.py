"""A request that a parse function asks for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from skitter._model.errors import UsageError

LARGEST_CONTEXT = 16 * 1024
LARGEST_BODY = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Request:
    """Yield one from a parse function. `url` may be relative to the page.

    `data` is a form (in the query of a GET) or a raw body; `json` is sent as JSON. A higher `priority` goes
    first. `context` is a little JSON that comes back as `page.context`; it is stored as it is, so keep
    secrets out of it.
    """

    url: str
    _: KW_ONLY
    method: str = "GET"
    data: Mapping[str, Any] | Sequence[tuple[str, Any]] | str | bytes | None = field(default=None, repr=False)
    json: Any = field(default=None, repr=False)
    headers: Mapping[str, str] | None = field(default=None, repr=False)
    priority: int = 0
    context: Any = None

    def __post_init__(self) -> None:
        if not isinstance(self.url, str):
            raise UsageError(f"a Request's url must be text, not {type(self.url).__name__}")
        if str(self.method).upper() not in ("GET", "POST"):
            raise UsageError(f"a Request's method must be GET or POST, not {self.method!r}")
        if not isinstance(self.data, Mapping | Sequence | None):
            raise UsageError(
                f"a Request's data must be a form, text or bytes, not {type(self.data).__name__}"
            )
        if self.data is not None and self.json is not None:
            raise UsageError("a Request takes data or json, not both")
        has_body = self.json is not None or isinstance(self.data, str | bytes)
        if has_body and self.method.upper() == "GET":
            raise UsageError("a GET Request cannot have a body", 'pass method="POST"')
        if not isinstance(self.priority, int) or abs(self.priority) > 10**9:
            raise UsageError("a Request's priority must be a whole number within ±1,000,000,000")
