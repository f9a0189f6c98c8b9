"""Stamps: text that a server writes anew for each request, such as the time, how long it took, and tokens.

A date or a number is content unless the words around it say that it is about the making of the page. To miss an
edit is worse than to report a clock, so whatever is in doubt counts as an edit.
"""

from __future__ import annotations

import re

from skitter._policy.link_tokens import without_tokens

# A longer line is prose or data, and is not searched for clocks.
_LONGEST_LINE = 2000

_MONTH = r"""(?:jan(?:uary?)?|feb(?:ruary?)?|mar(?:ch)?|apr(?:il)?|ma[iy]|ju[nl][eiy]?|aug(?:ust)?|o[ck]t(?:ober)?
    |(?:sept?|nov|de[cz])(?:t?ember)?|märz)\b\.?"""
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_DATE = rf"""(?: \d{{4}}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/]\d\d?[-/]\d\d(?:\d\d)? | \d\d?\.\d\d?\.\d{{4}}
    | {_DAY}[\s/-](?:of\s)?{_MONTH}(?:,?[\s/-]\d{{4}}|-\d\d)? | {_MONTH}\s{{1,2}}{_DAY}(?:,?\s\d{{4}})?
    | \d\d?\s(?:de\s)?[^\W\d]{{3,10}}\.?\s(?:de\s)?20\d\d
    | \d{{4}}\s?[年년]\s?\d\d?\s?[月월]\s?\d\d?\s?[日일] )(?!\d)"""
_ZONE = r"(?:\s?\(?(?-i:Z|UTC|MSK|[A-Z]{1,3}T)\b\)?)?(?:\s?[+-]\d\d:?\d\d)?"
_NOON = r"\s?[ap]\.?m\b\.?"
_TIME = rf"""(?: \d\d?[:h]\d\d(?::\d\d(?:[.,]\d{{1,9}})?)?(?:{_NOON})? | \d\d?{_NOON}
    | \d\d?[时時]\d\d?分(?:\d\d?秒)? ){_ZONE}(?:\s20\d\d\b)?"""
_EPOCH = r"1\d{9}(?:\.\d{1,9}|\d{3,9})?\b"
_COMPACT = r"20\d\d[01]\d[0-3]\d(?:T?\d{6}Z?)?\b"
_JOIN = r"(?:T|[\s,@:-]{0,3}(?:(?:at|on|um|à|a\slas)\s)?)"
_DAY_NAMED = rf"(?:{_WEEKDAY},?\s)?"
_CLOCK = rf"(?:{_DAY_NAMED}{_DATE}{_JOIN}{_TIME}|{_TIME}(?:{_JOIN}{_DAY_NAMED}{_DATE})?)"
_MOMENT = rf"(?:{_CLOCK}|{_DAY_NAMED}{_DATE}|{_EPOCH}|{_COMPACT})"
_DURATION = r"\d{1,9}(?:[.,]\d{1,20})?\s?(?:[mµμun]?s|m?secs?|(?:milli|micro)?seconds?|秒|毫秒)(?![a-z])"

# A cue is the words that announce a stamp. It must open a clause: "Served in 2 ms" has one, and "Dinner is served
# at 19:00" has none.
_OPENING = r"(?:^|[.,;|·•(\[©—–。，]|\s-)[\s*_>#-]{0,6}"
_AFTER_CUE = r"[\s:：*_`\\]{0,6}(?:(?:on|at|in|is|of|am|le|el)\b[\s:*_`]{1,4})?"
_PAGE = r"(?:(?:this|the)\s)?(?:web\s?)?(?:page|site|document(?:ation)?|file|report)\s(?:was\s)?"
_HOW = r"(?:(?:automatically|dynamically|last)\s|auto-?)?"
_AGENT = r"(?:\s(?:automatically|(?:by|with|using|for|from)(?:\s\S{1,80}){1,4}?(?=\s(?:on|at|in)\b)))?"
_MADE = rf"""(?: (?:{_PAGE})?{_HOW}(?:generated|rendered|cached|retrieved)
    | {_PAGE}{_HOW}(?:made|created|built|served|loaded|printed|requested|updated|modified|refreshed)
    | last\s(?:updated?|modified|built|refreshed|checked) | (?:server|current|generation|build)\s(?:time|date)
    | timestamp | today\sis | the\s(?:current\s)?time\s(?:now\s)?is(?:\snow)?
    | (?:seite\s)?generiert | (?:page\s)?générée? | (?:página\s)?generad[ao]
    | (?:页面)?生成(?:于|时间|日時) | 当前时间 | 現在時刻 | 最后更新(?:于|时间)? ){_AGENT}"""
_TOOK = rf"""(?: {_MADE} | (?:served|loaded|processed|executed|built|created)(?=\sin\b) | \d{{1,5}}\squeries
    | (?:{_PAGE}|request\s|query\s|search\s)took | (?:page\s)?(?:render(?:ing)?|execution|processing)\stime
    | page\s(?:load|generation)(?:\stime)? | [\w\s,]{{0,20}}\sresults\s\( | (?:页面)?(?:执行时间|耗时) )"""
_TOKEN_NAME = (
    r"(?:request|ray|trace|correlation|session|visitor)[\s_-]?id|(?:csrf|form|session)[\s_-]?token|nonce"
)


def _stamp(cue: str, value: str) -> re.Pattern[str]:
    return re.compile(f"({cue})(?:{value})", re.IGNORECASE | re.VERBOSE)


_ANYWHERE = (
    _stamp(_OPENING + _MADE + _AFTER_CUE, rf"{_MOMENT}(?:,?\sin\s{_DURATION})?"),
    _stamp(_OPENING + _TOOK + _AFTER_CUE, rf"{_DURATION}(?:(?:,|\swith)\s\d{{1,5}}\squeries)?"),
    _stamp(rf"\b(?:{_TOKEN_NAME}){_AFTER_CUE}", r"(?=[\w+/=\\-]{0,64}\d)[\w+/=\\-]{6,}"),
    _stamp(r"\b", r"(?:(?:\d\d?|an?)\s(?:sec(?:ond)?|min(?:ute)?|hour|day)s?\sago|just\snow)\b"),
)
_NOW = _stamp(_OPENING + r"(?:now\s?:|it\sis(?:\snow)?|it's|local\stime)" + _AFTER_CUE, _CLOCK)
# A date with a time to the second needs no cue: events are not scheduled so exactly, and a duration has no date.
_DATED = _stamp(r"(?<![\d:])", rf"{_DAY_NAMED}{_DATE}{_JOIN}(?=\d\d?:\d\d:\d\d){_TIME}")
_ALONE = _stamp(r"^[\W_]{0,6}", rf"(?:(?=\d\d?:\d\d:\d\d){_CLOCK}|{_EPOCH})(?=[\W_]{{0,6}}$)")
_NONZERO_SECONDS = re.compile(rf"\d:\d\d:(?!00)\d\d|:00[.,]0*[1-9]|{_EPOCH}")

_TARGET = re.compile(r"(?<=\]\()[^)\s]+")


def differ_by_stamps(old: str, new: str, in_footer: bool) -> bool:
    """Whether two versions of a line of Markdown are the same once their stamps are taken out."""
    old, new = _without_link_tokens(old), _without_link_tokens(new)
    if max(len(old), len(new)) > _LONGEST_LINE:
        return old == new
    stamps = list(_ANYWHERE)
    if in_footer:
        stamps += [_NOW, _DATED, _ALONE] if _NONZERO_SECONDS.search(f"{old} {new}") else [_NOW]
    for stamp in stamps:
        old, new = stamp.sub(r"\1", old), stamp.sub(r"\1", new)
    return old == new


def without_stamps(line: str) -> str:
    """A line without the stamps that are known wherever they stand."""
    line = _without_link_tokens(line)
    for stamp in _ANYWHERE if len(line) <= _LONGEST_LINE else ():
        line = stamp.sub(r"\1", line)
    return line


def _without_link_tokens(line: str) -> str:
    return _TARGET.sub(lambda target: without_tokens(target[0]), line)
