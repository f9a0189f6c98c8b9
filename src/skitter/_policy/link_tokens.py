"""The parts of a URL that a server writes anew without changing where it leads: tokens and cache-busters.

A short name such as `t` or `sid` may as well number a topic or a story, so its value decides.
"""

from __future__ import annotations

import re

_LONGEST_URL = 4096
_FLAGS = re.IGNORECASE | re.VERBOSE

_ALWAYS = re.compile(
    r"""[\w.-]{0,30}(?:token|nonce|sess(?:ion)?[_-]?(?:id|key)|csrf|xsrf|signature|expires|timestamp)
    | form_?(?:key|hash) | sectok | _ | _?cb | rand | rnd | no_?cache | cache[_-]?bust(?:er)? | bust
    | utm_\w{1,20} | x-(?:amz|goog)-[\w-]{1,20} | _g[al] | fbclid | gclid""",
    _FLAGS,
)
_SESSION = re.compile(r"sid|sig|[\w-]{0,30}sess(?:ion)?|oscsid|zenid|tok|tkn|jeton|auth|cache", _FLAGS)
# These say what is linked, however random their value looks.
_SUBJECT = re.compile(
    r"""(?:[\w-]{0,30}[_-])?(?:id|uuid|guid|no|nr|number|page|post|topic|thread|item|product|article|sku|isbn|ean
    |gtin|upc|commit|sha|list|doc|file|url|src|phone|tel|order|date|start|end|from|to|slug|name|query)
    | [pq] | \w{1,30}(?-i:I[dD]) | (?:item|product|article|doc|file|post|topic|user|old|p)id""",
    _FLAGS,
)
_ASSET_OPTION = re.compile(r"v|ver|version|rev|build|t|ts|time|m|mtime|h|hash|cache|itok|w|width|height|q")
_UNIX_TIME = r"(?:1[2-9]|2[01])\d{8}(?:\d{3}|\d{6}|\.\d{1,9})?"
_RANDOM = re.compile(
    rf"""{_UNIX_TIME} | 0\.\d{{8,}} | [\da-f]{{16,}} | [\da-f]{{8}}(?:-[\da-f]{{4}}){{3}}-[\da-f]{{12}}
    | (?=[\w%-]{{0,40}}\d)(?=[\w%-]{{0,40}}(?-i:[A-Z]))[\w%-]{{24,}}""",
    _FLAGS,
)
_HEX = r"(?=\d{0,63}[a-f])(?=[a-f]{0,63}\d)[\da-f]{6,64}"
_BUILD = re.compile(rf"{_HEX}|20\d\d[01]\d[0-3]\d\d{{0,6}}")
_SESSION_VALUE = re.compile(r"(?=\D*\d)(?=\d*\D)[\w%=+/-]{6,}|\d{9,}|[a-zA-Z]{20,}")

_EXTENSION = r"\.(?:png|jpe?g|gif|svg|webp|avif|ico|css|m?js|woff2?)"
_ASSET = re.compile(rf"{_EXTENSION}$", re.IGNORECASE)
# A name that is nothing but a hash is all that tells one upload from another, so a stem must come first.
_NAME_SUFFIX = re.compile(rf"(?<=\w)[._-]({_HEX}|[\w-]{{8}})(?=(?:\.min|@\dx)?{_EXTENSION}(?:$|&))")
_HEX_HASH = re.compile(_HEX)
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_IN_PATH = re.compile(r";(?:j|php)?sess(?:ion)?id=[^/;]*|/\(S\(\w{1,64}\)\)", re.IGNORECASE)


def without_tokens(url: str) -> str:
    """`url` in a form for comparing, which is not one for fetching."""
    if len(url) > _LONGEST_URL:
        return url
    url, _, fragment = url.partition("#")
    path, _, query = url.partition("?")
    path = _IN_PATH.sub("", path)
    is_asset = _ASSET.search(path) is not None
    kept = "&".join(pair for pair in re.split("[&;]", query) if pair and not _is_token(pair, is_asset))
    path, kept = (_NAME_SUFFIX.sub(_unless_hash, part) for part in (path, kept))
    return f"{path}?{kept}#{'' if path.endswith('/email-protection') else fragment}"


def _is_token(pair: str, is_asset: bool) -> bool:
    name, has_value, value = pair.partition("=")
    if not has_value:
        return is_asset or _RANDOM.fullmatch(name) is not None
    if _ALWAYS.fullmatch(name) or (is_asset and _ASSET_OPTION.fullmatch(name.lower())):
        return True
    if _SESSION.fullmatch(name):
        return _SESSION_VALUE.fullmatch(value) is not None
    if name in ("v", "ver") and _BUILD.fullmatch(value):
        return True
    return _RANDOM.fullmatch(value) is not None and not _SUBJECT.fullmatch(name)


def _unless_hash(suffix: re.Match[str]) -> str:
    """A bundler's hash is hexadecimal, or changes case too often to be words such as `Summer24`."""
    text = suffix[1]
    is_mixed = text not in (text.lower(), text.upper()) and len(_WORDS.findall(text)) >= 4
    return "" if is_mixed or _HEX_HASH.fullmatch(text) else suffix[0]
