"""The `skitter` command: from arguments to an exit code."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from skitter._cli.command import add_flags, from_environment
from skitter._cli.commands import COMMANDS
from skitter._rules.errors import SkitterError, UsageError
from skitter._rules.settings import SETTINGS, Settings, suggest
from skitter._rules.text import printable, redact
from skitter._rules.version import VERSION


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message, f"see {self.prog} --help")


def parser_for(name: str) -> argparse.ArgumentParser:
    command = COMMANDS[name]
    examples = "\n".join(f"  {line.strip()}" for line in command.examples.splitlines())
    parser = _Parser(
        prog=f"skitter {name}",
        description=f"{command.summary}.",
        epilog=f"examples:\n{examples}",
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, max_help_position=34),
        allow_abbrev=False,
    )
    command.load().arguments(parser)
    words = [
        action.metavar if action.nargs is None else f"[{action.metavar} ...]"
        for action in _positionals(parser)
    ]
    parser.usage = " ".join(["%(prog)s", *map(str, words), "[options]"])
    add_flags(parser, command.own_settings)
    return parser


def _positionals(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    return [action for action in parser._actions if not action.option_strings]


def _overview() -> str:
    commands = "\n".join(f"  {name:<12}{command.summary}" for name, command in COMMANDS.items())
    return (
        "usage: skitter COMMAND [options]\n\nA fast, polite web crawler that loses nothing.\n\n"
        f"commands:\n{commands}\n\nexamples:\n  skitter crawl https://docs.python.org/3/ -o docs.jsonl\n"
        "  skitter crawl --help\n  skitter --version"
    )


def _dispatch(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help", "help"):
        print(_overview(), file=sys.stdout if words else sys.stderr)
        return 0 if words else 2
    if words[0] in ("-V", "--version"):
        print(f"skitter {VERSION}")
        return 0
    if words[0] not in COMMANDS:
        hint = f"to crawl it: skitter crawl {words[0]}" if "." in words[0] else suggest(words[0], COMMANDS)
        raise UsageError(f"there is no command {words[0]!r}", hint or "see skitter --help")
    command, parser = COMMANDS[words[0]], parser_for(words[0])
    arguments, unknown = parser.parse_known_intermixed_args(words[1:])
    if unknown:
        # Only the flag is shown: what follows it may be a password.
        flag = unknown[0].partition("=")[0]
        hint = suggest(flag, parser._option_string_actions) or f"see {parser.prog} --help"
        raise UsageError(f"unknown {'option' if flag.startswith('-') else 'argument'} {flag}", hint)
    flags = {name: value for name, value in vars(arguments).items() if name in SETTINGS}
    settings = Settings(**from_environment(command.own_settings) | flags)
    return int(command.load().run(arguments, settings))


def _fail(message: str, hint: str | None = None) -> None:
    from skitter._cli.logs import report_error

    report_error(printable(redact(message)), hint and printable(redact(hint)))


def run(words: list[str]) -> int:
    try:
        code = _dispatch(words)
        sys.stdout.flush()
        return code
    except SystemExit as request:
        return int(request.code or 0)
    except SkitterError as error:
        _fail(str(error), error.hint)
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        # The reader has had enough, as `head` does. All that was crawled is in the state.
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
        return 1


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    # All is committed and closed. A thread that waits on stdin or on a stalled name must not hold up the exit.
    os._exit(code)
