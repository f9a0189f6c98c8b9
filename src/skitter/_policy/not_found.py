"""Soft 404s: pages that say "not found" with a status that says otherwise.

Words only make a page suspect. It is a soft 404 if the site answers a made-up path with the same page.
"""

from __future__ import annotations

import re
from collections import Counter
from urllib.parse import unquote

from skitter._model.patterns import compiled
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
|tidak ditemukan|tidak dijumpai|không tìm thấy|không tồn tại|hindi nahanap|haujapatikana|fannst ekki
|not be located|t be located|not locate|t locate|moved or removed|moved or deleted|has been removed|you re lost
|nicht finden|nicht vorhanden|trouvons pas|pas pu trouver|impossible de trouver|podido encontrar|podemos encontrar
|pudimos encontrar|puede encontrar|no encontramos|não encontramos|possível encontrar|conseguimos encontrar
|non è stata trovata|impossibile trovare|riusciamo a trovare|niet vinden|nie możemy znaleźć|kunde inte hitta
|kan ikke finde|finner ikke|mevcut değil|bulunamıyor"""
# Scripts in which words are not set apart, or take endings.
_STEMS = """не найден|не существует|не знайден|не існує|не е намерен|није пронађен|δεν βρέθηκε|δε βρέθηκε
|страницы нет|нет такой страницы|не удалось найти|не можем найти|見つかりません|見つからない|存在しません
|找不到|未找到|不存在|没有找到|沒有找到|无法找到|無法找到|찾을 수 없|존재하지 않
|ไม่พบ|غير موجود|لم يتم العثور|یافت نشد|پیدا نشد|לא נמצא|नहीं मिल|পাওয়া যায়নি"""

_words = re.compile(r"[^\W_]+").findall
# For ASCII this gives the same words in a third of the time.
_SPACES = bytes(byte if chr(byte).isalnum() else 32 for byte in range(256))
_OTHER_SCRIPT = "[^\0-\u036f\u2000-\u2bff]"
PHRASES = [f" {phrase} " for phrase in _PHRASES.replace("\n", "").split("|")]
STEMS = _STEMS.replace("\n", "").split("|")
# Every page's title is tested, and nearly all have none of these.
_KEY_WORDS = frozenset(
    {"404", *(max(phrase.split(), key=lambda w: (w != "page", len(w))) for phrase in PHRASES)}
)
_KEY_BYTES = frozenset(word.encode() for word in _KEY_WORDS)
# Bytes of a heading, and how far after the <h1>, which may be the site's name, the page's own may come.
LONGEST_HEADING = 400
NEAR = 8 * 1024
# The share of their own words that two pages with one headline must have in common.
_ALIKE = 0.3
_STRAY_WORDS = 2


def may_say_so(markup: bytes) -> bool:
    """A quick test of text as it is written, which most in ASCII fails."""
    if not markup.isascii() or markup.find(b"&") >= 0:
        return True
    return not _KEY_BYTES.isdisjoint(markup.lower().translate(_SPACES).split())


def says_not_found(text: str, url: str) -> bool:
    return bool(notices_in(text, url))


def notices_in(text: str, url: str) -> list[str]:
    """The phrases that say "not found", each as often as the text has it."""
    lower, found = text.lower(), []
    words = lower.encode().translate(_SPACES).decode().split() if lower.isascii() else _words(lower)
    if not _KEY_WORDS.isdisjoint(words):
        spaced = f" {' '.join(words)} "
        found = [phrase for phrase in PHRASES for _ in range(spaced.count(phrase))]
        # Page 404 of a list has the number in its URL.
        if "404" in words and "404" not in path_of(url).replace("/404.", "/"):
            found.append("404")
    if not lower.isascii() and compiled(_OTHER_SCRIPT).search(lower):
        found += compiled("|".join(STEMS)).findall(lower)
    return found


def words_of(text: str) -> list[str]:
    """Distinct, and without numbers and ids, which may be new on each request."""
    return [word for word in dict.fromkeys(_words(text.lower())) if word.isalpha()]


def is_same_page(page: Signs, url: str, probe: Signs, probe_url: str) -> bool:
    """Whether a suspect page is what the made-up path got, apart from the path that each may quote."""
    quoted = {word for each in (url, probe_url) for word in words_of(f"{each} {unquote(each)}")}
    if set(page.headline) - quoted != set(probe.headline) - quoted:
        return False
    # The site's template may say "not found" too, so the page must say it as often.
    if not (Counter(probe.notices) - Counter(page.notices)).keys() <= {"404"}:
        return False
    ours, theirs = set(page.words) - quoted, set(probe.words) - quoted
    if not page.headline_says_so:
        # Every page of the site may have this headline, and a short one has little besides the template.
        return set(page.pictures) <= set(probe.pictures) and len(ours ^ theirs) <= _STRAY_WORDS
    # Suggestions and sidebars may differ, but then each of the two has words that the other lacks.
    own, other = set(page.own_words) - quoted, set(probe.own_words) - quoted
    is_alike = len(own ^ other) <= _STRAY_WORDS or len(own & other) >= _ALIKE * len(own | other)
    return is_alike and not _says_more(own, other) and not _says_more(ours, theirs)


def _says_more(ours: set[str], theirs: set[str]) -> bool:
    return len(ours - theirs) > 2 * (len(theirs - ours) + _STRAY_WORDS)
