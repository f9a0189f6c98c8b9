"""Where a fetched document or media file is saved."""

from __future__ import annotations

import re
from functools import cache
from hashlib import blake2b
from mimetypes import MimeTypes
from urllib.parse import unquote

from skitter._io.outputs.folder import page_path
from skitter._model.media_types import OFFICE_TYPES, OLE, ZIP

_EXTENSION = re.compile(r"(?<=.)\.((?:tar\.)?(?=\d*[a-z])[a-z0-9]{1,8})$", re.IGNORECASE)
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³])(?:\.|$)", re.IGNORECASE)
# Python's own table lacks these in some versions. The first of each is the usual one.
_EXTENSIONS = {
    **{media_type: [extension] for extension, media_type in OFFICE_TYPES.items()},
    **{f"image/{name}": [name] for name in ("webp", "avif", "heic", "bmp")},
    **{f"audio/{name}": [name] for name in ("flac", "wav", "aac")},
    "audio/aiff": ["aiff", "aif"],
    "audio/midi": ["mid", "midi"],
    "audio/mp4": ["m4a", "m4b"],
    "audio/ogg": ["ogg", "oga", "opus"],
    "video/mp4": ["mp4", "m4v"],
    "video/ogg": ["ogv", "ogg"],
    "video/x-flv": ["flv"],
    "video/x-matroska": ["mkv"],
    "image/x-icon": ["ico"],
    "text/markdown": ["markdown", "md"],
    "text/javascript": ["js", "mjs"],
    "application/gzip": ["gz"],
    "application/xml": ["xml"],
    "application/rss+xml": ["rss", "xml"],
    "application/atom+xml": ["atom", "xml"],
    "application/x-ndjson": ["jsonl", "ndjson"],
}
# Many formats are served as one of these, so the URL knows better.
_VAGUE = {
    "text/plain",
    "application/octet-stream",
    "application/gzip",
    "application/xml",
    "application/json",
    ZIP,
    OLE,
}
# These name the server's script, or would make a browser or a desktop run the file.
_MISLEADING = re.compile(r"php\d?|phtml|as[hp]x?|jsp|cgi|cfm|do|action|[sx]?html?|hta|lnk|scf|url|desktop")


def file_path(url: str, media_type: str) -> str:
    """A relative path that differs from any other URL's, even ignoring case. No name from a URL has `+` or `~`."""
    host, *folders, leaf = page_path(url).removesuffix(".md").split("/")
    stem, is_hashed, _ = leaf.partition("~")
    written = _EXTENSION.search(unquote(url.partition("?")[0].rpartition("/")[2]))
    own = written[1].lower() if written else ""
    extension = _extension(own, media_type)
    # Pages end in .md, and may share the folder.
    if is_hashed or extension != own or own == "md":
        stem = re.sub(rf"(?i)\.{re.escape(extension)}(?=_|$)", "", stem, count=1)
        stem += f"~{blake2b(url.encode(errors='surrogatepass'), digest_size=8).hexdigest()}.{extension}"
    # Only files have an extension, so no folder can take a file's name.
    folders = [f"{name}+" if _EXTENSION.search(name) else name for name in folders]
    return "/".join(f"+{name}" if _DEVICE.match(name) else name for name in (host, *folders, stem))


def _extension(own: str, media_type: str) -> str:
    fitting = _fitting(media_type)
    is_vague = media_type in _VAGUE or not fitting
    if own in fitting or (own and is_vague and not _MISLEADING.fullmatch(own)):
        return own
    return fitting[0] if fitting else "txt" if media_type.startswith("text/") else "bin"


def _fitting(media_type: str) -> list[str]:
    known = _EXTENSIONS.get(media_type) or [
        e[1:] for e in _built_in().guess_all_extensions(media_type, False)
    ]
    return known or [syntax for syntax in ("xml", "json") if media_type.endswith(f"+{syntax}")]


@cache
def _built_in() -> MimeTypes:
    """Without the system's tables, which differ between machines."""
    return MimeTypes()
