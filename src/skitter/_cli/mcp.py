"""`skitter mcp`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from skitter._model.errors import import_extra
from skitter._settings.settings import Settings


def mcp_arguments(parser: ArgumentParser) -> None:
    """It takes settings alone."""


def refuse_flag(command: str, word: str) -> None:
    from skitter._cli import service_flags

    service_flags.refuse_flag(command, word)


def run_mcp(arguments: Namespace, settings: Settings) -> int:
    from skitter._cli.logs import start_logging
    from skitter._cli.service_flags import service_settings

    settings = service_settings("mcp", settings)
    start_logging(settings)
    # The SDK's first version lacks this module.
    for module in ("re2", "mcp.server.mcpserver"):
        import_extra(module, "mcp", "skitter mcp")
    from skitter._service.mcp.server import serve

    serve(settings)
    return 0
