"""Reading Content-Type, and knowing a file by its first bytes."""

from __future__ import annotations

import re
from functools import lru_cache

from skitter._model.patterns import compiled

MEDIA_FAMILIES = ("image/", "audio/", "video/")
SVG = "image/svg+xml"
PDF = "application/pdf"
RTF = "application/rtf"
ZIP = "application/zip"
OLE = "application/x-ole-storage"

# Keyed by the usual extension.
OFFICE_TYPES = {
    "doc": "application/msword",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "ppt": "application/vnd.ms-powerpoint",
    "pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    "xls": "application/vnd.ms-excel",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "odt": "application/vnd.oasis.opendocument.text",
    "ods": "application/vnd.oasis.opendocument.spreadsheet",
    "odp": "application/vnd.oasis.opendocument.presentation",
    "epub": "application/epub+zip",
    "rtf": RTF,
}

# Each is long enough that no ordinary text starts with it.
_SIGNATURES = (
    (rb"%PDF-\d", PDF),
    (rb"\{\\rtf", RTF),
    (rb"PK\x03\x04", ZIP),
    (rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", OLE),
    (rb"\x1f\x8b\x08", "application/gzip"),
    (rb"\x89PNG\r\n\x1a\n", "image/png"),
    (rb"\xff\xd8\xff", "image/jpeg"),
    (rb"GIF8[79]a", "image/gif"),
    (rb"RIFF....WEBP", "image/webp"),
    (rb"BM....\0\0\0\0", "image/bmp"),
    (rb"II\*\0|MM\0\*", "image/tiff"),
    (rb"\0\0\x01\0[^\0]\0", "image/x-icon"),
    (rb"\0...ftypavi[fs]", "image/avif"),
    (rb"\0...ftyp(?:hei[cx]|mif1)", "image/heic"),
    (rb"\0...ftypM4[ABP]", "audio/mp4"),
    (rb"\0...ftypqt", "video/quicktime"),
    (rb"\0...ftyp", "video/mp4"),
    (rb"ID3[\x02-\x04]|\xff[\xfb\xfa\xf3\xf2\xe3]", "audio/mpeg"),
    (rb"\xff[\xf1\xf9]", "audio/aac"),
    (rb"fLaC[\0\x80]", "audio/flac"),
    (rb"OggS\0.{23}\x80theora", "video/ogg"),
    (rb"OggS\0", "audio/ogg"),
    (rb"RIFF....WAVE", "audio/wav"),
    (rb"FORM....AIF[FC]", "audio/aiff"),
    (rb"MThd\0", "audio/midi"),
    (rb"RIFF....AVI ", "video/x-msvideo"),
    (rb"\x1a\x45\xdf\xa3.{0,40}matroska", "video/x-matroska"),
    (rb"\x1a\x45\xdf\xa3", "video/webm"),
    (rb"FLV\x01", "video/x-flv"),
    (rb"\0\0\x01[\xba\xb3]", "video/mpeg"),
)
_SIGNATURE = b"(?s)" + b"|".join(b"(%s)" % pattern for pattern, _ in _SIGNATURES)

_ROOT = (
    rb"(?is)(?:\xef\xbb\xbf|\s++|<\?[^>]*+>|<!--.*?-->|<!doctype[^>\[]*+(?:\[.*?\]\s*)?>|(?!))*+"
    rb"(<(?:[\w.-]++:)?([a-z_\x80-\xff][\w.\x80-\xff-]*+))[\s/>]"
)
_TEXT_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:<[!?a-zA-Z][ -~\s]{3}|\{\s*")')
_TYPE = re.compile(r"""[\s"']*([\w!#$&^.+-]+/[\w!#$&^.+-]+)""", re.ASCII)
_CHARSET = re.compile(r"""charset\s*=[\s"']*([^\s"';,]+)""", re.IGNORECASE)


@lru_cache(maxsize=512)
def parse_content_type(header: str) -> tuple[str, str | None]:
    """The media type in lower case ("" if there is none), and the charset label."""
    media_type, charset = _TYPE.match(header), _CHARSET.search(header)
    return media_type[1].lower() if media_type else "", charset[1].lower() if charset else None


def type_by_signature(start: bytes) -> str | None:
    match = compiled(_SIGNATURE).match(start)
    return _SIGNATURES[match.lastindex - 1][1] if match and match.lastindex else None


def root_element(start: bytes) -> tuple[str, int]:
    """The lower-case local name and the offset of the element that opens some markup, or ("", 0)."""
    match = compiled(_ROOT).match(start, 0, 64 * 1024)
    return (match[2].decode("latin-1").lower(), match.start(1)) if match else ("", 0)


def is_media(content_type: str, start: bytes) -> bool:
    """Whether a download is an image, audio or video. With no `start`, the header alone decides."""
    declared = parse_content_type(content_type)[0]
    if declared == "text/html" and start.startswith((b"<!", b"<h")):
        return False
    if signed := type_by_signature(start):
        return signed.startswith(MEDIA_FAMILIES)
    root = root_element(start)[0]
    if root == "svg":
        return declared != "text/html"
    if declared == SVG and not root:
        return True
    return declared.startswith(MEDIA_FAMILIES) and not _TEXT_START.match(start)
