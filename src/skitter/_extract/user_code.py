"""Running a parse function, and turning what it yields into items and requests that can be stored."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from operator import attrgetter
from types import ModuleType
from typing import Any
from urllib.parse import urlencode

import msgspec

from skitter._model.errors import UsageError
from skitter._model.reasons import PageError, Reason
from skitter._model.records import Extra, UserRequest
from skitter._model.request import LARGEST_BODY, LARGEST_CONTEXT, Request
from skitter._model.text import redact, storable
from skitter._model.urls import resolve
from skitter._settings import values

MOST_YIELDS = 200_000


def load_function(name: str) -> Callable[..., Any]:
    """`package.module:function`, looked for in the current folder too, or `path/file.py:function`."""
    from pkgutil import resolve_name

    module, _, attribute = name.rpartition(":")
    path = os.path.abspath(os.path.expanduser(module)) if module.endswith(".py") else None
    if path and not os.path.isfile(path):
        raise UsageError(f"cannot load {name}: there is no file {path}")
    folder = os.path.dirname(path) if path else os.getcwd()
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        function = attrgetter(attribute)(_module_at(path)) if path else resolve_name(name)
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot load {name}: {type(error).__name__}: {error}") from None
    if not callable(function):
        raise UsageError(f"{name} is not a function")
    return function  # type: ignore[no-any-return]


def _module_at(path: str) -> ModuleType:
    """By path, not by name: `site.py` and `shop.v2.py` cannot be imported, and two folders may share a name."""
    from importlib.util import module_from_spec, spec_from_file_location

    name = "file:" + path.removesuffix(".py").replace(".", "%2E")
    if name not in sys.modules:
        spec = spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        # Dataclasses look their module up while it is still running.
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def run_parse(
    parse: Callable[..., Any], page: Any, base: str, routes: bool
) -> tuple[list[bytes], list[UserRequest]]:
    """All of a page's results, or none: a function that raises half way leaves nothing behind."""
    items: list[bytes] = []
    requests: list[UserRequest] = []
    try:
        for result in _results(parse(page)):
            if isinstance(result, Request):
                requests += _user_requests(result, base, routes)
            elif result is not None:
                items.append(encode_item(page.url, result))
            if len(items) + len(requests) > MOST_YIELDS:
                raise ValueError(f"more than {MOST_YIELDS:,} results from one page")
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        raise PageError(Reason.USER_CODE, _described(error)) from None
    return items, requests


def encode_item(url: str, item: Any) -> bytes:
    fields = _plain(dict(item) if isinstance(item, Mapping) else _as_mapping(item))
    return msgspec.json.encode({"url": url, **fields})


def _results(returned: Any) -> Iterable[Any]:
    if hasattr(returned, "__anext__") or hasattr(returned, "__await__"):
        import asyncio

        async def gather() -> Any:
            return [each async for each in returned] if hasattr(returned, "__anext__") else await returned

        returned = asyncio.run(gather())
    is_one = isinstance(returned, Mapping | str | bytes) or hasattr(returned, "_asdict")
    return [returned] if is_one or not isinstance(returned, Iterable) else returned


def _as_mapping(item: Any) -> dict[str, Any]:
    export = getattr(item, "_asdict", None) or getattr(item, "model_dump", None)
    fields = export() if export else msgspec.to_builtins(item, enc_hook=_fallback)
    if not isinstance(fields, dict):
        raise TypeError(f"an item must be a mapping or a dataclass, not {type(item).__name__}")
    return fields


def _fallback(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str | os.PathLike):
        return str(value)
    cure = "call .get() or .getall() on it" if hasattr(value, "getall") else "turn it into text or numbers"
    raise TypeError(f"an item cannot hold a {type(value).__name__}; {cure}")


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return storable(str(value))
    if isinstance(value, dict):
        return {storable(str(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None or type(value) in (bool, int, float):
        return value
    return _plain(msgspec.to_builtins(value, enc_hook=_fallback))


def _user_requests(request: Request, base: str, routes: bool) -> list[UserRequest]:
    """Like a link, a request for a `mailto:` or a broken URL leads nowhere."""
    url = resolve(base, request.url, routes)
    if url is None:
        return []
    method, body, kind = request.method.upper(), None, "application/x-www-form-urlencoded"
    if request.json is not None:
        body, kind = msgspec.json.encode(request.json), "application/json"
    elif isinstance(request.data, str | bytes):
        body = request.data.encode() if isinstance(request.data, str) else request.data
    elif request.data is not None and method == "POST":
        body = _form(request.data).encode()
    elif request.data:
        url += ("&" if "?" in url else "?") + _form(request.data)
    headers = [f"Content-Type: {kind}"] if body is not None else []
    headers += values.several(values.header, ": ")(request.headers or {})
    context = None if request.context is None else msgspec.json.encode(_plain(request.context))
    if len(context or b"") > LARGEST_CONTEXT or len(body or b"") > LARGEST_BODY:
        raise ValueError(
            f"a Request takes at most {LARGEST_CONTEXT:,} bytes of context, {LARGEST_BODY:,} of body"
        )
    # The engine seals these two, as it alone has the key.
    secret = msgspec.msgpack.encode((headers, body)) if headers else None
    variant = b"POST" + (body or b"") if method == "POST" else b""
    return [UserRequest(url, request.priority, Extra(method, context, secret, variant))]


def _form(data: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> str:
    """A field whose selector found nothing is left out, not sent as the word None."""
    pairs = data.items() if isinstance(data, Mapping) else data
    return urlencode([(name, value) for name, value in pairs if value is not None], doseq=True)


def _described(error: BaseException) -> str:
    from traceback import extract_tb

    package = os.path.dirname(os.path.dirname(__file__))
    frames = [frame for frame in extract_tb(error.__traceback__) if not frame.filename.startswith(package)]
    place = f" (in {frames[-1].name}, line {frames[-1].lineno})" if frames else ""
    return redact(f"{type(error).__name__}: {error}")[:500] + place
