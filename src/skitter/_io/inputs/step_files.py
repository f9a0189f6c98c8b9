"""The file of --steps."""

from __future__ import annotations

from skitter._io.inputs.config import read_config
from skitter._io.inputs.text_files import describe
from skitter._model.errors import UsageError
from skitter._model.text import printable
from skitter._settings.steps import Step, read_steps

_WHAT = "steps file"
_SHAPE = 'it holds a list named steps, as in {"steps": [{"type": "click", "selector": ".more"}]}'


def read_step_file(path: str) -> tuple[Step, ...]:
    found = {name.lower(): value for name, value in read_config(path, _WHAT, list_name="steps").items()}
    if not found.get("steps"):
        raise UsageError(f"{describe(path, _WHAT)} has no steps", _SHAPE)
    if others := sorted(found.keys() - {"steps"}):
        raise UsageError(f"{describe(path, _WHAT)}: {printable(others[0])} stands outside the steps", _SHAPE)
    try:
        return read_steps(found["steps"])
    except ValueError as error:
        raise UsageError(f"{describe(path, _WHAT)}: {printable(str(error))}") from None
