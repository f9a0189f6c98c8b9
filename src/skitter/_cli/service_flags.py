"""The settings of a service, where strangers pick the seeds and take the results."""

from __future__ import annotations

import os

from skitter._api.configure import configure
from skitter._cli.commands import COMMANDS
from skitter._model.errors import UsageError
from skitter._settings.declaration import Setting
from skitter._settings.settings import PUBLIC_SETTINGS, Settings, given

_SENT_TO_SEEDS = (
    "header",
    "user",
    "cookie",
    "cookie_jar",
    "login",
    "login_field",
    "client_cert",
    "client_key",
)
_TYPED_INTO_PAGES = ("steps", "on_page")
_FOR_ONE_SITE = "it would hold for every site; use it with skitter crawl"
# By command, and then by a setting's name or group.
_HINTS = {
    "serve": {
        "header": "let each request bring its own `headers`",
        "next": _FOR_ONE_SITE,
        "capture": _FOR_ONE_SITE,
        "unreadable": "such a file has no content for a document; use it with skitter crawl",
        "State": "each job has its own state under --data",
        "Seeds": "callers give the seeds",
        "Content": "callers say what they want of a page",
        "Rendering": "let each request bring its own `actions`",
        "Output": "callers read a job's documents, or export them",
    },
    "mcp": {
        "header": "for a site that needs a sign-in, use skitter crawl",
        "next": _FOR_ONE_SITE,
        "State": "each crawl has its own state under --data",
        "Seeds": "the model gives the seeds",
        "Content": "the tools give Markdown; for anything else use skitter crawl",
        "Rendering": _FOR_ONE_SITE,
        "Output": "the model reads the results, on stdin and stdout",
    },
}


def refuse_flag(command: str, word: str) -> None:
    """Raises if a word that the command does not know is a flag of other commands."""
    flag = word.partition("=")[0] if word.startswith("--") else word[:2]
    for setting in PUBLIC_SETTINGS.values():
        if flag in (setting.flag, setting.short):
            raise _refusal(command, setting)


def service_settings(command: str, settings: Settings) -> Settings:
    """With those of the config file, which is held to the same rules as the flags."""
    # Other variables that a command has no use for are ignored. These must not seem to be in force.
    for name in (*_SENT_TO_SEEDS, *_TYPED_INTO_PAGES):
        if os.environ.get(variable := PUBLIC_SETTINGS[name].variable):
            raise UsageError(str(_refusal(command, PUBLIC_SETTINGS[name])), f"unset {variable}")
    own = {setting.name for setting in COMMANDS[command].own_settings}

    def refuse_others(configured: Settings) -> None:
        for name, value in given(configured).items():
            if name not in own and value not in (None, ()):
                raise _refusal(command, PUBLIC_SETTINGS[name])

    return configure(settings, {}, refuse_others)


def _refusal(command: str, setting: Setting) -> UsageError:
    flag = f"{setting.flag} ({setting.short})" if setting.short else setting.flag
    hints = _HINTS[command]
    hint = hints.get(setting.name) or hints.get(setting.group, "leave it out")
    if setting.name in _SENT_TO_SEEDS:
        danger, hint = "it would be sent to", hints["header"]
    elif setting.name in _TYPED_INTO_PAGES:
        danger = "it could type a password into"
    else:
        return UsageError(f"{flag} does not apply to {command}", hint)
    return UsageError(
        f"{command} refuses {flag}: callers pick the seeds, so {danger} any site that they name", hint
    )
