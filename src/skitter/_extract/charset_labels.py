"""Which encoding a label names: by the WHATWG Encoding Standard, or else as servers also spell it."""

from __future__ import annotations

import re
from encodings.aliases import aliases
from functools import cache, lru_cache

# Encodings that browsers do not read, by their IANA names.
PYTHON_CODECS = {
    "ISO-2022-KR": "iso2022_kr",
    "HZ-GB-2312": "hz",
    "IBM437": "cp437",
    "IBM850": "cp850",
    "IBM852": "cp852",
}

# These need no import, so that a page in one of them can be scanned without turbohtml.
_USUAL = {"utf-8": "UTF-8", **dict.fromkeys(("iso-8859-1", "us-ascii", "windows-1252"), "windows-1252")}
# What neither the standard nor Python's table of aliases leads to a label of the standard.
_OTHERS = {
    "cp932": "sjis",
    "cp936": "gbk",
    "cp949": "euc-kr",
    "cp950": "big5",
    "cp874": "tis-620",
    "macroman": "mac",
    "maccyrillic": "x-mac-cyrillic",
    "utf8mb4": "utf-8",
    "utf8sig": "utf-8",
}
_CODE_PAGE = re.compile(r"x?(?:windows|win|ms)(?=\d+$)")


@lru_cache(maxsize=256)
def encoding_named(label: str) -> str | None:
    """The encoding's name in the standard, or in `PYTHON_CODECS`."""
    label = label.strip().lower()
    if name := _USUAL.get(label):
        return name
    if name := _standard_name(label):
        return name
    key = _squeezed(label)
    known = _spellings().get(key) or _spellings().get(_CODE_PAGE.sub("cp", key))
    if known is None or known in PYTHON_CODECS:
        return known
    return _standard_name(known)


def is_standard(label: str) -> bool:
    """Whether a browser reads a page by this label, as it is written."""
    return label.lower() in _USUAL or _standard_name(label) is not None


def _standard_name(label: str) -> str | None:
    from turbohtml import parse

    try:
        name = parse(b"", encoding=label).encoding if label.isascii() else None
    except (LookupError, ValueError):
        return None
    # The standard's name for what browsers refuse to read.
    return None if name == "replacement" else name


@cache
def _spellings() -> dict[str, str]:
    """From a label without its punctuation to a label of the standard, or to a key of `PYTHON_CODECS`."""
    from webencodings.labels import LABELS

    known = {_squeezed(label): label for label in LABELS} | _OTHERS
    known |= {_squeezed(label): name for name, codec in PYTHON_CODECS.items() for label in (name, codec)}
    by_python = {_squeezed(alias): known.get(_squeezed(codec)) for alias, codec in aliases.items()}
    return known | {
        alias: label
        for alias, label in by_python.items()
        if label and (label in PYTHON_CODECS or alias not in known)
    }


def _squeezed(label: str) -> str:
    return re.sub("[^a-z0-9]", "", label.lower())
