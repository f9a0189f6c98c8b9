"""Every error that Skitter raises on purpose."""

from __future__ import annotations

import importlib
from typing import Any


class SkitterError(Exception):
    """Something went wrong. The message names the thing and the cause; `hint` is the way out."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.hint = hint
        if hint:
            self.add_note(f"hint: {hint}")


class UsageError(SkitterError, ValueError):
    """A wrong argument, setting or input file."""


class URLError(UsageError):
    """A URL that does not parse, or is not http or https."""


class MissingExtraError(UsageError):
    """A feature needs an extra that is not installed."""


class StateError(SkitterError):
    """The state cannot be opened, read or written."""


class OutputError(SkitterError):
    """An output cannot be written, and trying again would not help."""


class OutputUnavailableError(OutputError):
    """An output's server is away. Skitter tries again, from the last batch that it acknowledged."""


class PartlyWrittenError(OutputUnavailableError):
    """The server has taken the first `count` records of a batch, and has no room for the next just now."""

    def __init__(self, message: str, count: int = 0) -> None:
        super().__init__(message)
        self.count = count


class OutputBusyError(OutputError):
    """Another process is writing the file. Among workers of one crawl, that is no fault."""


class FetchError(SkitterError):
    """A URL gave no page. `reason` is one of a crawl's, and `status` is set if the server answered."""

    def __init__(
        self,
        message: str,
        hint: str | None = None,
        url: str = "",
        reason: str = "",
        status: int | None = None,
    ) -> None:
        super().__init__(message, hint)
        self.url = url
        self.reason = reason
        self.status = status


class PagesFailedError(SkitterError):
    """A parse function failed on some of the stored pages. The items of all the others came before this."""


class StreamError(SkitterError):
    """A stream was refused, cut or malformed. The records before the fault were delivered."""


def import_extra(module: str, extra: str, feature: str) -> Any:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{feature} needs the '{extra}' extra ({error})", _install_line(extra)
        ) from None


def _install_line(extra: str) -> str | None:
    """It names the extra's own packages, since `skitter` on the public index is another project."""
    import shlex
    from importlib.metadata import PackageNotFoundError, requires

    try:
        needs = [line.partition(";") for line in requires("skitter") or ()]
    except PackageNotFoundError:
        return None
    # An editable install may be older than the extra.
    names = [name.strip() for name, _, marker in needs if repr(extra) in marker]
    return shlex.join(["pip", "install", *names]) if names else None
