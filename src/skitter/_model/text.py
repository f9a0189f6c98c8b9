"""Making untrusted text safe to store and to show."""

from __future__ import annotations

from skitter._model.patterns import compiled

_UNSTORABLE = "[\x00\ud800-\udfff]"
_CONTROL = "[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_USERINFO = r"(?<=://)[^/?#\s]*@"
_SECRET_PARAMETER = (
    r"(?i)((?:passw(?:or)?d|passphrase|pwd|secret|token|signature|credentials?|authorization"
    r"|(?:api|app|access|auth|client|license|private|secret|subscription)(?:[_.-]|%2D|%5F)?key"
    r"|(?<=[?&;])(?:key|sig|auth|pass|jwt))(?:]|%5D)?=)[^&\s]+"
)
_RENEWED_PARAMETER = r"(?i)\b((?:\w*password|passwd|secret|\w*token|api_?key)=)[^&\s]+"


def storable(text: str) -> str:
    """Replace what JSON or SQL cannot hold: NUL and lone surrogates."""
    if "\x00" not in text:
        try:
            # Encoding finds a surrogate many times sooner than the pattern does.
            if text.isascii() or text.encode():
                return text
        except UnicodeEncodeError:
            pass
    return compiled(_UNSTORABLE).sub("\ufffd", text)


def printable(text: str) -> str:
    """One line that a terminal shows as it is: control codes become visible escapes."""
    return compiled(_CONTROL).sub(lambda match: ascii(match.group())[1:-1], text)


def redact(text: str) -> str:
    """Remove credentials from every URL in `text`."""
    return compiled(_SECRET_PARAMETER).sub(r"\1***", compiled(_USERINFO).sub("", text))


def identity_of(url: str) -> str:
    """The same with a renewed password or token. States hold hashes of it, so it must never change."""
    return compiled(_RENEWED_PARAMETER).sub(r"\1***", compiled(_USERINFO).sub("", url))
