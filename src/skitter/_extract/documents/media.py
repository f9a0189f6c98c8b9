"""Images, audio and video: a record from the file's own properties. No pixel or sample is decoded."""

from __future__ import annotations

import io
import math
import re
import warnings
from contextlib import suppress
from typing import Any

from skitter._extract.documents.markup import escape, one_line
from skitter._model.extraction import Extracted, Source
from skitter._model.reasons import PageError, Reason

# Pillow reads many more, some through outside programs; these are the ones that the web uses.
_IMAGE_FORMATS = {
    "image/jpeg": "JPEG",
    "image/png": "PNG",
    "image/gif": "GIF",
    "image/webp": "WEBP",
    "image/avif": "AVIF",
    "image/bmp": "BMP",
    "image/tiff": "TIFF",
}
_EXIF = {
    "ImageDescription": "description",
    "Artist": "artist",
    "Copyright": "copyright",
    "Make": "make",
    "Model": "model",
    "LensModel": "lens",
    "Software": "software",
    "DateTimeOriginal": "taken",
    "ExposureTime": "exposure",
    "FNumber": "f_number",
    "ISOSpeedRatings": "iso",
    "FocalLength": "focal_length",
    "Orientation": "orientation",
}
_PNG_TEXT = {"Title": "title", "Description": "description", "Author": "artist", "Copyright": "copyright"}
_TAGS = ("title", "artist", "album", "albumartist", "composer", "genre", "year", "track", "comment")
_SOUND = ("duration", "bitrate", "samplerate", "channels")
_MAX_VALUE = 2000


def extract_image(source: Source) -> Extracted:
    from PIL import Image

    if source.media_type not in _IMAGE_FORMATS:
        return _record(source, {})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            image = Image.open(io.BytesIO(source.body), formats=[_IMAGE_FORMATS[source.media_type]])
        except Image.DecompressionBombError:
            return _record(source, {})
        except OSError:
            raise PageError(Reason.DAMAGED, f"not a readable {source.media_type} file") from None
        with image:
            properties = {"width": image.width, "height": image.height}
            properties |= {name: image.info[key] for key, name in _PNG_TEXT.items() if key in image.info}
            # Cameras and editors write much broken EXIF, and the picture is none the worse.
            with suppress(Exception):
                # PNG's own getexif would decode every pixel in search of a late chunk.
                properties |= _exif(Image.Image.getexif(image))
    return _record(source, properties)


def extract_svg(source: Source) -> Extracted:
    from skitter._extract.documents.xml import parse_xml, text_of

    root = parse_xml(source.body, source.charset)
    properties: dict[str, Any] = {
        "title": text_of(root.find("title")),
        "description": text_of(root.find("desc")),
        "text": " ".join(map(text_of, root.iter("text"))),
    }
    for side in ("width", "height"):
        if pixels := re.fullmatch(r"(\d{1,9}(?:\.\d+)?)(?:px)?", root.get(side, "")):
            properties[side] = round(float(pixels[1]))
    return _record(source, properties)


def extract_recording(source: Source) -> Extracted:
    from tinytag import TinyTag, TinyTagException, UnsupportedFormatError

    try:
        tags = TinyTag.get(file_obj=io.BytesIO(source.body))
    except UnsupportedFormatError:
        return _record(source, {})
    except TinyTagException as error:
        raise PageError(Reason.DAMAGED, f"not a readable {source.media_type} file ({error})") from None
    return _record(source, {name: getattr(tags, name) for name in (*_TAGS, *_SOUND)})


def _exif(exif: Any) -> dict[str, Any]:
    from PIL.ExifTags import GPS, IFD, Base

    tags = {**exif, **exif.get_ifd(IFD.Exif)}
    found = {name: _exif_text(tags[Base[tag]]) for tag, name in _EXIF.items() if Base[tag] in tags}
    place = exif.get_ifd(IFD.GPSInfo)
    for name, tag, side in (
        ("latitude", GPS.GPSLatitude, GPS.GPSLatitudeRef),
        ("longitude", GPS.GPSLongitude, GPS.GPSLongitudeRef),
    ):
        if isinstance(angle := place.get(tag), tuple):
            degrees = sum(float(part) / 60**order for order, part in enumerate(angle))
            found[name] = -degrees if place.get(side) in ("S", "W") else degrees
    return found


def _exif_text(value: Any) -> Any:
    """Pillow reads EXIF text as Latin-1, but most writers use UTF-8."""
    if isinstance(value, str):
        with suppress(UnicodeError):
            return value.encode("latin-1").decode()
    return value


def _json_safe(value: Any) -> str | int | float | None:
    if isinstance(value, str):
        return one_line(value[:_MAX_VALUE].replace("\0", " ")) or None
    if isinstance(value, int):
        return value
    try:
        return round(float(value), 6) if math.isfinite(value) else None
    except (TypeError, ZeroDivisionError):
        return None


def _record(source: Source, properties: dict[str, Any]) -> Extracted:
    metadata = {name: safe for name, value in properties.items() if (safe := _json_safe(value)) is not None}
    metadata["size"] = len(source.body)
    title, description = (str(metadata.pop(name, "")) for name in ("title", "description"))
    facts = [f"{name}: {value}" for name, value in metadata.items()]
    listing = "\n".join(f"- {escape(fact)}" for fact in facts)
    return Extracted(
        "\n\n".join(filter(None, [title and f"# {escape(title)}", escape(description), listing])),
        "\n".join(filter(None, [title, description, *facts])),
        title=title or None,
        description=description or None,
        metadata=metadata,
    )
