"""Soft 404s: pages that say "not found" with a status that says otherwise.

Words only make a page suspect. It is a soft 404 if the site answers a made-up path with the same page.
"""

from __future__ import annotations

import re
from functools import cache
from urllib.parse import unquote

from skitter._model.records import Signs
from skitter._model.urls import path_of

_PHRASES = """not found|error 404|404 error|nothing found|no page found|not be found|t be found|cannot be found
|t find|not find
|cannot find|unable to find|does not exist|doesn t exist|no longer exists|no longer available|no such page
|nothing here|nothing was found|page missing|missing page|page unavailable|page not available|t available|oops
|whoops|unknown page|nicht gefunden|nichts gefunden|existiert nicht|gibt es nicht|introuvable|non trouvée|non trouvé
|pas trouvée|pas été trouvée|existe pas|existe plus|inexistante|no encontrada|no encontrado|no se encontró
|no se ha encontrado|no se encuentra|no existe|não encontrada|não encontrado|não foi encontrada|não existe
|non trovata|non trovato|non esiste|niet gevonden|bestaat niet|nie znaleziono|nie istnieje|nie została znaleziona
|nenalezena|nebyla nalezena|neexistuje|nenašla|nenájdená|hittades inte|inte hittas|finns inte|ikke fundet
|ikke funnet|findes ikke|finnes ikke|fant ikke|ei löytynyt|ei löydy|ei leitud|nem található|nu a fost găsită
|negăsită|nu există|bulunamadı|nije pronađena|ne postoji|ne obstaja|nerastas|nav atrasta|no s ha trobat
|tidak ditemukan|tidak dijumpai|không tìm thấy|không tồn tại|hindi nahanap|haujapatikana|fannst ekki"""
# Scripts in which words are not set apart, or take endings.
_STEMS = """не найден|не существует|не знайден|не існує|не е намерен|није пронађен|δεν βρέθηκε|δε βρέθηκε
|見つかりません|見つからない|存在しません
|找不到|未找到|不存在|没有找到|沒有找到|无法找到|無法找到|찾을 수 없|존재하지 않
|ไม่พบ|غير موجود|لم يتم العثور|یافت نشد|پیدا نشد|לא נמצא|नहीं मिल|পাওয়া যায়নি"""

_words = re.compile(r"[^\W_]+").findall
# For ASCII this gives the same words in a third of the time.
_SPACES = bytes(byte if chr(byte).isalnum() else 32 for byte in range(256))
_has_other_script = re.compile("[\u0370-\u1fff\u3040-\ud7ff]").search
_ALL_PHRASES = [f" {phrase} " for phrase in _PHRASES.replace("\n", "").split("|")]
# Every page's title is tested, and nearly all have none of these.
_KEY_WORDS = frozenset(
    {"404", *(max(phrase.split(), key=lambda w: (w != "page", len(w))) for phrase in _ALL_PHRASES)}
)
_KEY_BYTES = frozenset(word.encode() for word in _KEY_WORDS)
# The share of their words that two pages with one headline must have in common. Sidebars may differ.
_ALIKE = 0.6
_STRAY_WORDS = 2


@cache
def _stems() -> re.Pattern[str]:
    return re.compile(_STEMS.replace("\n", ""))


def may_say_not_found(markup: bytes) -> bool:
    """A quick test of a headline as it is written, which most fail."""
    if not markup.isascii() or markup.find(b"&") >= 0:
        return True
    return not _KEY_BYTES.isdisjoint(markup.lower().translate(_SPACES).split())


def says_not_found(text: str, url: str | None = None) -> bool:
    """With the page's `url`, the text is a headline, where a bare 404 says so too."""
    lower = text.lower()
    words = lower.encode().translate(_SPACES).decode().split() if lower.isascii() else _words(lower)
    if not _KEY_WORDS.isdisjoint(words):
        spaced = f" {' '.join(words)} "
        if any(phrase in spaced for phrase in _ALL_PHRASES):
            return True
        # Page 404 of a list has the number in its URL.
        if url and "404" in words and "404" not in path_of(url).replace("/404.", "/"):
            return True
    return not lower.isascii() and _has_other_script(lower) is not None and _stems().search(lower) is not None


def words_of(text: str) -> list[str]:
    """Distinct, and without numbers and ids, which may be new on each request."""
    return [word for word in dict.fromkeys(_words(text.lower())) if word.isalpha()]


def is_same_page(page: Signs, url: str, probe: Signs, probe_url: str) -> bool:
    """Whether a suspect page is what the made-up path got, apart from the path that each may quote."""
    quoted = {word for each in (url, probe_url) for word in words_of(f"{each} {unquote(each)}")}
    if set(page.headline) - quoted != set(probe.headline) - quoted:
        return False
    ours, theirs = set(page.words) - quoted, set(probe.words) - quoted
    if page.headline_says_so:
        return len(ours & theirs) >= _ALIKE * len(ours | theirs)
    # Every page of the site may have this headline, and a short one has little besides the template.
    return len(ours ^ theirs) <= _STRAY_WORDS
