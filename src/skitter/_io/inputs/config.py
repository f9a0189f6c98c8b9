"""Settings from a TOML, YAML or JSON file. Errors give the line and the cause, but never a value."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from skitter._io.inputs.text_files import describe, read_text
from skitter._model.errors import UsageError
from skitter._model.text import printable

_EXTENSIONS = {".toml": "TOML", ".yaml": "YAML", ".yml": "YAML", ".json": "JSON"}
_HINTS = {
    "TOML": "write name = 'value', with 'single quotes' around text, paths and patterns",
    "YAML": "write name: 'value', indent with spaces, and quote a value that holds punctuation",
    "JSON": 'use "double quotes" and doubled backslashes, with no comments and no comma before } or ]',
}
# Text copied from a web page has odd spaces around its names. Those inside a value are left alone.
_UP_TO_VALUE = re.compile(r'(?m)^[ \xa0\u200b\u3000]*+(?:(?:-|"?[\w.-]++"?[ \xa0]*[:=])[ \xa0\u3000]*)?')
_ODD_SPACES = str.maketrans("\xa0\u3000", "  ", "\u200b")
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.|(?!))*+")(\s*:)?|[{}]')
# Parsers quote what they stumbled on. One mark of punctuation is of use, and gives no secret away.
_QUOTED = re.compile(r"""\s*(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_HARMLESS = re.compile(r"""\s*(?:'(?:[][{}:,=?-]|\\t|\\n|<[a-z ]+>)'|"'")""")


class _ConfigError(Exception):
    """Its arguments are the line, if known, and the cause."""


def read_config(path: str, what: str = "config file", list_name: str | None = None) -> dict[str, Any]:
    """The file's settings, leaving out those with no value. YAML's scalars stay the strings they are.

    A file that is one list is read as if it had that under `list_name`.
    """
    text = read_text(path, what)
    text = _UP_TO_VALUE.sub(lambda start: start[0].translate(_ODD_SPACES), text)
    language = _EXTENSIONS.get(PurePath(path).suffix.lower()) or _language(text)
    parse = {"TOML": _toml, "YAML": _yaml, "JSON": _json}[language]
    try:
        settings = parse(text) if text.strip() else {}
        if list_name and isinstance(settings, list):
            settings = {list_name: settings}
        if not isinstance(settings, dict):
            raise _ConfigError(None, "it does not map names to values")
    except _ConfigError as error:
        line, cause = error.args
        message = f"{describe(path, what, line)}: bad {language}: {printable(cause)}"
        raise UsageError(message, _HINTS[language]) from None
    except (RecursionError, ValueError):
        message = f"{describe(path, what)}: a value is nested too deeply or is too large"
        raise UsageError(message, _HINTS[language]) from None
    return {name: value for name, value in settings.items() if value is not None}


def _language(text: str) -> str:
    """For a file with no telling extension, such as a pipe. Trying each parser would hide the real error."""
    lines = (line.strip() for line in text.split("\n"))
    first = next((line for line in lines if line and not line.startswith("#")), "")
    if first.startswith("{"):
        return "JSON"
    return "TOML" if re.match(r"""\[|[\w."'-]+\s*=""", first) else "YAML"


def _without_values(cause: str) -> str:
    return _QUOTED.sub(lambda quoted: quoted[0] if _HARMLESS.fullmatch(quoted[0]) else "", cause)


def _toml(text: str) -> Any:
    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", place)
        cause = "this name is set twice" if re.search("overwrite|twice|Duplicate", cause) else cause
        number = int(line[1]) if line else text.rstrip().count("\n") + 1
        raise _ConfigError(number, _without_values(cause)) from None


def _json(text: str) -> Any:
    try:
        settings = json.loads(text)
    except json.JSONDecodeError as error:
        cause, rest = error.msg.removesuffix(" at"), text[error.pos :]
        if rest.startswith(("/", "#")):
            cause = "a comment, which JSON does not allow"
        elif rest.startswith(("}", "]")) and text[: error.pos].rstrip().endswith(","):
            cause = "a comma after the last value"
        raise _ConfigError(error.lineno, cause) from None
    # The parser keeps the last of two equal names, and its hooks are not told the line.
    open_objects: list[set[str]] = []
    for token in _JSON_TOKEN.finditer(text):
        if token[0] == "{":
            open_objects.append(set())
        elif token[0] == "}":
            open_objects.pop()
        elif token[2]:
            name = json.loads(token[1])
            if name in open_objects[-1]:
                raise _ConfigError(text.count("\n", 0, token.start()) + 1, "this name is set twice")
            open_objects[-1].add(name)
    return settings


def _yaml(text: str) -> Any:
    import yaml

    try:
        # Nodes, not values: YAML 1.1 would read `no` as false, `1:30` as 90 and `010` as 8.
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        unclosed = error.context_mark if "scanning" in (error.context or "") else None
        mark = unclosed or error.problem_mark
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise _ConfigError(mark and mark.line + 1, _without_values(cause)) from None
    except yaml.reader.ReaderError as error:
        raise _ConfigError(text.count("\n", 0, error.position) + 1, "a control character") from None
    settings = None if root is None else _yaml_value(root, iter(range(1_000_000)), depth=0)
    return {} if settings is None else settings


def _yaml_value(node: Any, budget: Iterator[int], depth: int) -> Any:
    line = node.start_mark.line + 1
    if next(budget, None) is None:
        raise _ConfigError(line, "over a million values, once its aliases are expanded")
    if not re.fullmatch(r"tag:yaml\.org,2002:(?:str|seq|map|int|float|bool)", node.tag):
        raise _ConfigError(line, "a value that starts with ! needs quotes")
    if node.id == "sequence":
        return [_yaml_value(item, budget, 2) for item in node.value]
    if node.id == "scalar":
        if node.style or node.value not in ("", "~", "null", "Null", "NULL"):
            return node.value
        anchored = not node.value and node.end_mark.index > node.start_mark.index
        if depth > 1 or anchored:
            raise _ConfigError(line, "no value (one that starts with # or & needs quotes)")
        return None
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, child in node.value:
        if key.id != "scalar":
            raise _ConfigError(key.start_mark.line + 1, "a name must be plain text")
        if key.value in own:
            raise _ConfigError(key.start_mark.line + 1, "this name is set twice")
        value = _yaml_value(child, budget, depth + 1)
        if key.value == "<<" and isinstance(value, dict):
            merged |= value
        else:
            own[key.value] = value
    return merged | own
