"""The best words for a picture or a recording, among those of all the links to it."""

from __future__ import annotations

import re
from time import monotonic
from urllib.parse import unquote
from weakref import WeakKeyDictionary

from skitter._analysis.graph import redirect_ends
from skitter._model.media_types import MEDIA_FAMILIES
from skitter._model.urls import fingerprint
from skitter._store.reader import Reader

IS_MEDIA = " OR ".join(f"substr(content_type, 1, {len(family)}) = '{family}'" for family in MEDIA_FAMILIES)

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_]+")
_FILLER = re.compile(
    r"""a|an|the|this|it|to|for|of|in|on|or|and|as|here|click|tap|download|link|file|view|see|open|show|play|listen
    |watch|read|more|now|new|tab|window|full|size|sized|large|larger|high|res|resolution|version|original|enlarge|zoom
    |image|img|dsc|photo|picture|thumbnail|icon|audio|video|untitled|alt|jpe?g|png|gif|svg|webp|mp|[kmg]b|x|px
    |hier|klicken|herunterladen|bild|ici|cliquez|télécharger|aquí|clic|descargar|imagen|foto|qui|scarica|aqui|baixar
    |здесь|скачать""",
    re.VERBOSE,
)
_UNSPACED_FILLER = re.compile("点击|这里|下载|图片|查看|こちら|ダウンロード|クリック|画像")
_FILE_NAME = re.compile(r"(?:\S+://\S+|\S*\.[a-z][a-z0-9]{1,3})(?=$|[\s,)])", re.IGNORECASE)
# More words than these make no better a caption.
_ENOUGH = 30
# While a crawl runs, reading its links again may take a tenth of the time.
_REST = 9

_known: WeakKeyDictionary[Reader, tuple[object, float, dict[bytes, str]]] = WeakKeyDictionary()


def merit(text: str, url: str) -> tuple[int, bool, int, str]:
    """Orders any two texts, so that the best is the same whichever came first."""
    name = unquote(url.partition("?")[0].rpartition("/")[2]).casefold()
    plain = _UNSPACED_FILLER.sub(" ", _FILE_NAME.sub(" ", text.casefold().replace(name or "\0", " ")))
    words = {word for word in _WORD.findall(plain) if not _FILLER.fullmatch(word)}
    is_own = not words <= set(_WORD.findall(name))
    return min(len(words), _ENOUGH) if is_own else 0, bool(words), -len(text) if text else -(2**31), text


def best_caption(reader: Reader, url: str, first: str | None) -> str | None:
    """`first` is the text of the link by which the file was found."""
    counts, known = dict(reader.counts()), _known.get(reader)
    if known is None or (known[0] != counts and monotonic() > known[1]):
        began = monotonic()
        captions = _read(reader)
        known = _known[reader] = counts, monotonic() + (monotonic() - began) * _REST, captions
    texts = filter(None, (first, known[2].get(fingerprint(url))))
    return max(texts, key=lambda text: merit(text, url), default=None)


def _read(reader: Reader) -> dict[bytes, str]:
    rows = reader.scan("SELECT seq, url FROM pages", "seq", f"superseded = 0 AND ({IS_MEDIA})")
    media = {fingerprint(url): url for _, url in rows}
    ends, best = redirect_ends(reader), dict[bytes, str]()
    for _, _, _, links in reader.link_sets():
        for target, text, _ in links.details or ():
            key = fingerprint(target.partition("#")[0])
            url = media.get(key := ends.get(key, key))
            if url and text and (old := best.get(key, "")) != text and merit(text, url) > merit(old, url):
                best[key] = text
    return best
