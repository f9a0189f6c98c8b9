"""The settings of a service, where strangers pick the seeds and take the results."""

from __future__ import annotations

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
_HINTS = {
    "State": "each job has its own state under --data",
    "Seeds": "callers give the seeds",
    "Content": "callers say what they want of a page",
    "Output": "callers read a job's documents, or export them",
}


def refuse_flag(command: str, word: str) -> None:
    """Raises if a word that the command does not know is a flag of other commands."""
    flag = word.partition("=")[0] if word.startswith("--") else word[:2]
    for setting in PUBLIC_SETTINGS.values():
        if flag in (setting.flag, setting.short):
            raise _refusal(command, setting)


def service_settings(command: str, settings: Settings) -> Settings:
    """With those of the config file, which is held to the same rules as the flags."""
    settings = configure(settings, {})
    own = {setting.name for setting in COMMANDS[command].own_settings}
    for name, value in given(settings).items():
        if name not in own and value not in (None, ()):
            raise _refusal(command, PUBLIC_SETTINGS[name])
    return settings


def _refusal(command: str, setting: Setting) -> UsageError:
    flag = f"{setting.flag} ({setting.short})" if setting.short else setting.flag
    if setting.name in _SENT_TO_SEEDS:
        return UsageError(
            f"{command} refuses {flag}: callers pick the seeds, so it would be sent to any site that they name",
            "let each request bring its own `headers`",
        )
    return UsageError(f"{flag} does not apply to {command}", _HINTS.get(setting.group, "leave it out"))
