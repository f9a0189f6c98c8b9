"""The `skitter` command: from arguments to an exit code."""

from __future__ import annotations

import argparse
import gc
import os
import re
import signal
import sys
from contextlib import suppress
from itertools import pairwise
from typing import NoReturn

from skitter._cli.commands import COMMANDS, add_flags, from_environment
from skitter._model.compiled import is_compiled
from skitter._model.errors import SkitterError, UsageError
from skitter._model.text import printable, redact
from skitter._model.version import VERSION
from skitter._model.wording import suggest
from skitter._settings.settings import SETTINGS, Settings

_USAGE_BY_COUNT: dict[object, str] = {None: "{}", "+": "{}...", "*": "[{}...]"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message, f"see {self.prog} --help")


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=28)

    def _format_action_invocation(self, action: argparse.Action) -> str:
        """Names the value once, as Python 3.13 does."""
        if len(action.option_strings) > 1 and action.metavar:
            return f"{', '.join(action.option_strings)} {action.metavar}"
        return super()._format_action_invocation(action)

    def _split_lines(self, text: str, width: int) -> list[str]:
        """Keeps flags and paths in one piece."""
        from textwrap import wrap

        return wrap(text, width, break_on_hyphens=False)


def parser_for(name: str) -> argparse.ArgumentParser:
    command = COMMANDS[name]
    examples = "\n".join(f"  {line.strip()}" for line in command.examples.splitlines())
    parser = _Parser(
        prog=f"skitter {name}",
        description=f"{command.summary}.\n\nexamples:\n{examples}",
        formatter_class=_Formatter,
        add_help=False,
        allow_abbrev=False,
    )
    getattr(command.load(), f"{name}_arguments")(parser)
    words = [_USAGE_BY_COUNT[action.nargs].format(action.metavar) for action in _positionals(parser)]
    parser.usage = " ".join(["%(prog)s", *words, "[options]"])
    add_flags(parser, command)
    parser.add_argument("-h", "--help", action="help", help="Show this help")
    parser._positionals.title = "arguments"
    parser._optionals.title = "common options" if command.common else "options"
    return parser


def _positionals(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    return [action for action in parser._actions if not action.option_strings]


def _overview() -> str:
    commands = "\n".join(f"  {name:<12}{command.summary}" for name, command in COMMANDS.items())
    return (
        "usage: skitter COMMAND [options]\n\nA fast, polite web crawler that loses nothing.\n\n"
        f"commands:\n{commands}\n\nexamples:\n  skitter crawl https://docs.python.org/3/ -o docs.jsonl\n"
        "  skitter search 'retry after'\n  skitter get https://example.com/report.pdf\n\n"
        "See skitter COMMAND --help for its options, and skitter --version."
    )


def _unknown_command(word: str) -> UsageError:
    if word.startswith("-"):
        return UsageError("the command comes before its options", "see skitter --help")
    hint = f"to crawl it: skitter crawl {word}" if "." in word else suggest(word, COMMANDS)
    return UsageError(f"there is no command {word!r}", hint or "see skitter --help")


def _unknown_word(word: str, parser: argparse.ArgumentParser) -> UsageError:
    flags, see_help = parser._option_string_actions, f"see {parser.prog} --help"
    # Only the flag is shown: what follows it may be a password.
    flag = word.partition("=")[0]
    if not flag.startswith("-"):
        is_state = "--state" in flags and flag.endswith(".skitter")
        return UsageError(f"unknown argument {flag}", f"pass it as --state {flag}" if is_state else see_help)
    if not flag.startswith("--") and f"-{flag}" not in flags:
        return UsageError(f"unknown option {flag[:2]}", see_help)
    return UsageError(f"unknown option {flag}", suggest(flag, flags) or see_help)


def _with_negatives_joined(words: list[str]) -> list[str]:
    """argparse takes the value in `--delay -1s` for a flag, and says that the value is missing."""
    joined: list[str] = []
    for word in words:
        if joined and re.match(r"-\.?\d", word) and re.fullmatch(r"--[\w-]+", joined[-1]):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _dispatch(words: list[str]) -> int:
    if len(words) > 1 and words[0] == "help" and words[1] in COMMANDS:
        words = [words[1], "--help"]
    if not words or words[0] in ("-h", "--help", "help"):
        print(_overview(), file=sys.stdout if words else sys.stderr)
        return 0 if words else 2
    if words[0] in ("-V", "--version"):
        print(f"skitter {VERSION} ({'compiled' if is_compiled() else 'pure Python'})")
        return 0
    if words[0] not in COMMANDS:
        raise _unknown_command(words[0])
    command, parser = COMMANDS[words[0]], parser_for(words[0])
    # The intermixed parser forgets a `--`.
    parse = parser.parse_known_args if "--" in words else parser.parse_known_intermixed_args
    arguments, unknown = parse(_with_negatives_joined(words[1:]))
    if unknown:
        if refuse_flag := getattr(command.load(), "refuse_flag", None):
            refuse_flag(words[0], unknown[0])
        raise _unknown_word(unknown[0], parser)
    flags = {name: value for name, value in vars(arguments).items() if name in SETTINGS}
    settings = Settings(**from_environment(command.own_settings) | flags)
    return int(getattr(command.load(), f"run_{words[0]}")(arguments, settings))


def _log_format(words: list[str]) -> str:
    """Read by hand, since the fault to report may be in the other settings."""
    parts = [part for word in words for part in word.split("=", 1)]
    typed = [value for flag, value in pairwise(parts) if flag == "--log-format"]
    chosen = typed[-1] if typed else os.environ.get("SKITTER_LOG_FORMAT", "")
    return "json" if chosen.lower() == "json" else "text"


def _fail(words: list[str], message: str, hint: str | None = None) -> None:
    from skitter._cli.logs import report_error

    report_error(printable(redact(message)), hint and printable(redact(hint)), _log_format(words))


def run(words: list[str]) -> int:
    try:
        code = _dispatch(words)
        sys.stdout.flush()
        return code
    except SystemExit as request:
        return int(request.code or 0)
    except SkitterError as error:
        _fail(words, str(error), error.hint)
        return 2 if isinstance(error, UsageError) else 1
    except MemoryError:
        _fail(
            words,
            "out of memory",
            "allow more, or lower --concurrency and --max-size; all that was committed is safe",
        )
        return 1
    except BrokenPipeError:
        # The reader has had enough, as `head` does. All that was crawled is in the state.
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        cause = error.strerror or str(error)
        _fail(words, f"{error.filename}: {cause}" if error.filename else cause)
        return 1


def _fill_closed_streams() -> None:
    """Else the next file opened takes the number, and with it what is meant for the stream."""
    # A closed stdout still refuses writes, so that records are never dropped in silence.
    for name, access in (("stdin", os.O_RDONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY)):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, access)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, "r" if name == "stdin" else "w"))


def main() -> NoReturn:
    # Imports and the engine make few cycles, and the process is ours to tune.
    gc.set_threshold(50_000, 10, 10)
    _fill_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    # All is committed and closed. A thread that waits on stdin or on a stalled name must not hold up the exit.
    os._exit(code)
