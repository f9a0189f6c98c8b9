"""Keywords, a Settings object and a config file, as one Settings."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from skitter._model.errors import UsageError
from skitter._settings.settings import BROWSER_SETTINGS, SETTINGS, Settings, given, layered


def configure(
    settings: Settings | None, options: Mapping[str, Any], check: Callable[[Settings], None] | None = None
) -> Settings:
    """`check` may refuse them, before any other file that they name is read."""
    if not isinstance(settings, Settings | None):
        raise UsageError(
            f"settings must be a skitter.Settings, not {type(settings).__name__}",
            "pass a mapping as **keywords",
        )
    own = typed = layered(settings or Settings(), Settings(**options))
    if own.config:
        from skitter._io.inputs.config import read_config

        values = read_config(own.config)
        try:
            own = layered(Settings(**values), own)
        except UsageError as error:
            raise UsageError(f"{own.config}: {error}", error.hint) from None
    if check:
        check(own)
    # A --render never that overrides a config file turns off what that file asks of the browser.
    asking = typed if "render" in given(typed) else own
    for name in BROWSER_SETTINGS:
        if own.render == "never" and getattr(asking, name):
            raise UsageError(f"{SETTINGS[name].flag} needs a browser", "leave out --render never")
    if isinstance(own.steps, str):
        from skitter._io.inputs.step_files import read_step_file

        own = layered(own, Settings(steps=read_step_file(own.steps)))
    if own.min_revisit > own.max_revisit:
        raise UsageError(
            f"--min-revisit ({own.min_revisit:,.10g}s) is longer than --max-revisit ({own.max_revisit:,.10g}s)",
            "change one of them, or leave one out",
        )
    if own.bodies_at and not own.bodies:
        raise UsageError("--bodies-at has no bodies to keep with --no-bodies", "leave one of them out")
    return own
