"""The commands that run the service: serve and mcp."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from skitter._model.errors import import_extra
from skitter._settings.settings import Settings


def serve_arguments(parser: ArgumentParser) -> None:
    """It takes settings alone."""


def run_serve(arguments: Namespace, settings: Settings) -> int:
    settings = _prepared("serve", settings, "re2", "starlette", "uvicorn", "websockets", "prometheus_client")
    from skitter._service.http.server import serve

    serve(settings)
    return 0


def mcp_arguments(parser: ArgumentParser) -> None:
    """It takes settings alone."""


def run_mcp(arguments: Namespace, settings: Settings) -> int:
    # The SDK's first version lacks the second module.
    settings = _prepared("mcp", settings, "re2", "mcp.server.mcpserver")
    from skitter._service.mcp.server import serve

    serve(settings)
    return 0


def refuse_flag(command: str, word: str) -> None:
    from skitter._cli import service_flags

    service_flags.refuse_flag(command, word)


def _prepared(command: str, settings: Settings, *modules: str) -> Settings:
    """`modules` come with the extra that is named after the command."""
    from skitter._cli.logs import start_logging
    from skitter._cli.service_flags import service_settings

    settings = service_settings(command, settings)
    start_logging(settings)
    for module in modules:
        import_extra(module, command, f"skitter {command}")
    return settings
