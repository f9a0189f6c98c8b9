"""Dates as pages write them. Only a whole date counts, so that no answer depends on the day it is read."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from unicodedata import normalize

# In English, German, French, Spanish, Portuguese, Italian, Dutch, Swedish, Polish, Russian, Turkish and Indonesian.
_MONTH_NAMES = """
    january jan januar jänner janvier janv enero ene janeiro gennaio gen januari stycznia января янв ocak
    february feb februar février févr febrero fevereiro fev febbraio februari lutego февраля фев şubat
    march mar märz mars marzo março maart mrt marca марта мар mart maret
    april apr avril avr abril abr aprile kwietnia апреля апр nisan
    may mai mayo maio maggio mag mei maj maja мая mayıs
    june jun juni juin junio junho giugno giu czerwca июня июн haziran
    july jul juli juillet juil julio julho luglio lug lipca июля июл temmuz
    august aug août agosto ago augustus augusti sierpnia августа авг ağustos agustus
    september sep sept septembre septiembre setembro set settembre września сентября сен eylül
    october oct oktober okt octobre octubre outubro out ottobre ott października октября окт ekim
    november nov novembre noviembre novembro listopada ноября ноя kasım
    december dec dezember dez décembre déc diciembre dic dezembro dicembre grudnia декабря дек aralık desember
"""
_MONTHS = {name: n for n, line in enumerate(_MONTH_NAMES.strip().splitlines(), 1) for name in line.split()}
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_has_year = re.compile(_YEAR).search
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|o)?"
_NAME = r"(?P<month>[^\W\d_]{3,12})"
_FORMS = [
    re.compile(rf"(?<![\d.]){form}(?!\d)", re.IGNORECASE)
    for form in (
        rf"{_YEAR} ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?{_DAY}",
        rf"{_DAY}[. -]{{1,2}}(?:of |de )?{_NAME}[., -]{{1,3}}(?:de )?{_YEAR}",
        rf"{_NAME}[. ]{{1,2}}{_DAY}[, ]{{1,3}}{_YEAR}",
        rf"(?P<day>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark){_YEAR}",
    )
]
# Such years stand for "not set", as in 0001-01-01, 9999-12-31 and the Unix epoch.
_UNSET = ("0", "9", "1970-01-01", "1969-12-31")


def moment_of(value: Any, month_first: bool = False) -> str | None:
    """ISO 8601, with a time only if the value has one in a standard form."""
    if not isinstance(value, str):
        return None
    value = value.strip()[:100]
    for parse in (date.fromisoformat, datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(value).isoformat()
            # The parser of mail dates takes any two digits for a year, and ignores "PM".
            if moment[:4] in value and not value.upper().endswith(("AM", "PM")):
                return None if moment.startswith(_UNSET) else moment
    return day_in(value, month_first)


def day_in(text: str, month_first: bool = False) -> str | None:
    """The first date in a text. `month_first` says how to read 03/04/2024."""
    # Japanese pages may write figures at full width.
    text = normalize("NFKC", text)
    if not _has_year(text):
        return None
    text = " ".join(text.split())
    matches = sorted((match for form in _FORMS for match in form.finditer(text)), key=re.Match.start)
    for match in matches:
        day, name = int(match["day"]), match["month"]
        month = int(name) if name.isdecimal() else _MONTHS.get(name.lower(), 0)
        if (mark := match.groupdict().get("mark")) and (
            month > 12 or (month_first and mark != "." and day <= 12)
        ):
            day, month = month, day
        with suppress(ValueError):
            found = date(int(match["year"]), month, day).isoformat()
            return None if found.startswith(_UNSET) else found
    return None
