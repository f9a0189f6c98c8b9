"""`skitter completion`. shtab makes the scripts from the commands' parsers, so they start no Python."""

from __future__ import annotations

import re
from argparse import Action, ArgumentParser, Namespace

from skitter._cli.commands import COMMANDS
from skitter._cli.main import parser_for
from skitter._model.fields import KINDS
from skitter._settings.settings import Settings

# Bash splits --flag=value into three words, and shtab would take the = for the value.
_BASH_EQUALS = """
_skitter() {
  local words=("${COMP_WORDS[@]:0:COMP_CWORD+1}") word
  local COMP_WORDS=() COMP_CWORD
  for word in "${words[@]}"; do [[ $word == = ]] || COMP_WORDS+=("$word"); done
  [[ $word == = ]] && COMP_WORDS+=("")
  COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
  _shtab_skitter
}
complete -F _skitter skitter"""
# shtab's script can be evaluated or autoloaded, but not sourced.
_ZSH_SOURCED = "if [[ $zsh_eval_context[-1] == file ]]; then compdef _shtab_skitter skitter; return; fi"


def completion_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", metavar="SHELL", choices=("bash", "zsh", "fish"), help="bash, zsh or fish")


def run_completion(arguments: Namespace, settings: Settings) -> int:
    import shtab

    shell = arguments.shell
    root = ArgumentParser(prog="skitter")
    root.add_argument("--version", action="version", help="Show the version")
    commands = root.add_subparsers()
    for name, command in COMMANDS.items():
        parser = commands.add_parser(name, help=command.summary, parents=[parser_for(name)], add_help=False)
        for action in parser._actions:
            _describe(action, shell, shtab.FILE)
    print(shtab.complete(root, shell, preamble=_ZSH_SOURCED if shell == "zsh" else ""))
    if shell == "bash":
        print(_BASH_EQUALS)
    return 0


def _describe(action: Action, shell: str, files: object) -> None:
    """Tell shtab what the action takes. The real parsers leave that to the settings, which word the errors."""
    metavar = str(action.metavar)
    action.help = action.help and action.help.partition(". ")[0]
    if re.search(r"\b(FILE|FOLDER|FROM|TO)\b", metavar):
        vars(action)["complete"] = files
    elif re.fullmatch(r"[a-z]+(\|[a-z]+)+", metavar):
        action.choices = metavar.split("|")
    elif metavar == "KIND":
        action.choices = list(KINDS)
    elif not action.option_strings and not action.choices:
        # With no list at all, zsh shows the argument's help and will not complete a flag in its place.
        vars(action)["complete"] = {"zsh": "()"}
    if shell == "zsh" and action.nargs != 0:
        # In zsh's notation a colon ends the value's name, and a final = allows --flag=value too.
        action.metavar = "value"
        action.option_strings = [
            f"{flag}=" if flag.startswith("--") else flag for flag in action.option_strings
        ]
