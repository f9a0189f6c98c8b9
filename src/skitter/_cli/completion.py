"""`skitter completion`. The scripts are made from the commands' parsers, and start no Python when they run."""

from __future__ import annotations

import re
from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from collections.abc import Iterator
from shlex import quote
from typing import NamedTuple

from skitter._cli.commands import COMMANDS
from skitter._cli.main import parser_for
from skitter._model.fields import KINDS
from skitter._settings.settings import Settings


class _Option(NamedTuple):
    """A flag, or with no `flags` an argument."""

    flags: list[str]
    help: str
    takes_value: bool
    choices: list[str]
    takes_path: bool


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", metavar="SHELL", choices=_SCRIPTS, help="bash, zsh or fish")


def run(arguments: Namespace, settings: Settings) -> int:
    commands = {
        name: [_option(action) for action in parser_for(name)._actions if action.help != SUPPRESS]
        for name in COMMANDS
    }
    print("\n".join(_SCRIPTS[arguments.shell](commands)))
    return 0


def _option(action: Action) -> _Option:
    metavar = str(action.metavar)
    listed = metavar.split("|") if re.fullmatch(r"[a-z]+(\|[a-z]+)+", metavar) else []
    return _Option(
        flags=list(action.option_strings),
        help=(action.help or "").replace("%%", "%").partition(". ")[0],
        takes_value=action.nargs != 0,
        choices=list(action.choices or (KINDS if metavar == "KIND" else listed)),
        takes_path=bool(re.search(r"\b(FILE|FOLDER|FROM|TO)\b", metavar)),
    )


def _bash(commands: dict[str, list[_Option]]) -> Iterator[str]:
    yield """_skitter() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} flags= words= paths=
  # Bash splits --flag=value into three words.
  if [[ $word == = ]]; then word=; elif [[ $before == = ]]; then before=${COMP_WORDS[COMP_CWORD-2]}; fi
  if ((COMP_CWORD == 1)); then"""
    yield f"    flags='--help --version' words='{' '.join(commands)}'"
    yield "  else case ${COMP_WORDS[1]} in"
    for name, options in commands.items():
        flags = " ".join(flag for option in options for flag in option.flags)
        yield f"    {name}) flags='{flags}'; case $before in"
        valued: dict[str, list[str]] = {}
        for option in options:
            if option.flags and option.takes_value:
                valued.setdefault(_bash_offer(option), []).extend(option.flags)
        yield from (f"      {'|'.join(names)}) flags= {offer};;" for offer, names in valued.items())
        yield from [f"      *) {_bash_offer(option)};;" for option in options if not option.flags][:1]
        yield "    esac;;"
    yield """  esac; fi
  [[ $word == -* ]] && words=$flags paths=
  COMPREPLY=($(compgen -W "$words" -- "$word"))
  # An empty reply falls back on file names, which few words take.
  [[ $paths ]] || compopt +o default 2>/dev/null
  return 0
}
complete -o default -F _skitter skitter"""


def _bash_offer(option: _Option) -> str:
    return "paths=1" if option.takes_path else f"words='{' '.join(option.choices)}'"


def _zsh(commands: dict[str, list[_Option]]) -> Iterator[str]:
    summaries = " ".join(quote(f"{name}:{COMMANDS[name].summary}") for name in commands)
    yield f"""#compdef skitter
_skitter() {{
  local -a summaries=({summaries})
  if ((CURRENT == 2)); then _describe command summaries; return; fi
  shift words; ((CURRENT--))
  case $words[1] in"""
    for name, options in commands.items():
        specs = []
        for option in options:
            choices = f"({' '.join(option.choices)})" if option.choices else " "
            value = f":value:{'_files' if option.takes_path else choices}" if option.takes_value else ""
            meaning = re.sub(r"[\[\]:\\]", r"\\\g<0>", option.help)
            for flag in option.flags:
                specs.append(f"*{flag}{'=' if value and flag.startswith('--') else ''}[{meaning}]{value}")
            if not option.flags:
                specs.append(value)
        yield f"    {name}) _arguments " + " \\\n      ".join(map(quote, specs)) + ";;"
    yield """  esac
}
if [[ $funcstack[1] == _skitter ]]; then _skitter "$@"; else compdef _skitter skitter; fi"""


def _fish(commands: dict[str, list[_Option]]) -> Iterator[str]:
    yield "complete -c skitter -f"
    yield "complete -c skitter -n __fish_use_subcommand -l help -l version"
    yield 'function __skitter_runs; set -l words (commandline -opc); test "$words[2]" = $argv; end'
    for name, options in commands.items():
        yield f"complete -c skitter -n __fish_use_subcommand -a {name} -d {quote(COMMANDS[name].summary)}"
        for option in options:
            words = [f"-l {flag[2:]}" if flag.startswith("--") else f"-s {flag[1:]}" for flag in option.flags]
            if option.flags:
                words += ["-r" if option.takes_path else "-x"] * option.takes_value + [
                    "-d",
                    quote(option.help),
                ]
            words += ["-F"] * option.takes_path + ["-a", quote(" ".join(option.choices))] * bool(
                option.choices
            )
            if words:
                yield f"complete -c skitter -n '__skitter_runs {name}' {' '.join(words)}"


_SCRIPTS = {"bash": _bash, "zsh": _zsh, "fish": _fish}
