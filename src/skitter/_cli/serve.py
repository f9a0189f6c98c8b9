"""`skitter serve`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from skitter._model.errors import import_extra
from skitter._settings.settings import Settings


def serve_arguments(parser: ArgumentParser) -> None:
    """It takes settings alone."""


def refuse_flag(command: str, word: str) -> None:
    from skitter._cli import service_flags

    service_flags.refuse_flag(command, word)


def run_serve(arguments: Namespace, settings: Settings) -> int:
    from skitter._cli.logs import start_logging
    from skitter._cli.service_flags import service_settings

    settings = service_settings("serve", settings)
    start_logging(settings)
    for module in ("re2", "starlette", "uvicorn", "websockets", "prometheus_client"):
        import_extra(module, "serve", "skitter serve")
    from skitter._service.http.server import serve

    serve(settings)
    return 0
