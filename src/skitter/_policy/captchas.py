"""Recognising a page that is nothing but a captcha. A real page may have one too, on a form that does something."""

from __future__ import annotations

import re

from skitter._model.patterns import compiled
from skitter._policy.markup import attributes_of, own_part, split, without_links

# A page with a captcha has one of these in its markup.
HINTS = ("captcha", "turnstile", "altcha", "geetest", "arkoselabs", "<cap-widget")
# Characters of a page's own text, if it is bare.
BARE_TEXT = 500
_EXPLAINED_TEXT = 1500
# Of a bare page that is in no known language, or does not say why it has a captcha.
_UNEXPLAINED_TEXT = 100
_MOST_OWN_PICTURES = 3

_WIDGET = r"""(?x) <(?:altcha-widget | cap-widget | (?:div|button|iframe)\b[^<>]{0,400}?
    (?:g-recaptcha|h-captcha|cf-turnstile|(?:frc|smart|px|mt|m|pro)-?captcha\b|geetest|funcaptcha|arkoselabs
    |data-sitekey|/recaptcha/|hcaptcha\.com))[^<>]*+"""
# Nothing shows, and the button does what it says.
_GUARDED_BUTTON = r"<button\b[^<>]*+"
_PICTURE = r"(?s)<form\b(?:(?!</?form).){0,3000}?(<img\b[^<>]{0,400}?captcha)"
_SHOWN_TAGS = ("<div", "<button", "<iframe", "<img", "<input", "<altcha", "<cap-")
_RENDERS = ("grecaptcha.render(", "hcaptcha.render(", "turnstile.render(", "new tencentcaptcha(")
_FIELD = r"<(?:input|textarea|select)\b[^<>]*+"
_NOT_TYPED_IN = r"""type\s*=\s*["']?(?:hidden|submit|button|image|checkbox)|captcha"""
_SEARCH_BOX = r"""search|\sname\s*=\s*["']?(?:q|s|query|keywords?)["'\s/]"""
_HEADING = r"(?s)<h[1-3]\b[^<>]*+>(.{0,400}?)</h"
_OWN_ACTION = r"[/_=.-](?:\w*captcha|challenge|verify[-_]?human|human[-_]?check|unblock)\b"
_DEMAND = r"""(?x) not\ a\ (?:ro)?bot | (?:you(?:'re|\ are)|are\ you)\ (?:an?\ )?(?:real\ )?(?:human|robot|person\b)
    | (?:human|(?:ro)?bot|security|browser)\ (?:check|verification) | verification\ required | one\ more\ step
    | (?:unusual|suspicious|automated)\ (?:traffic|activity|requests|queries) | too\ many\ requests
    | (?:solve|complete|enter|pass)\ th(?:e|is)\ (?:following\ )?(?:re|h)?(?:captcha|challenge)
    | (?:type|enter)\ the\ (?:characters|letters|text)\ (?:you|shown|in|from) | ^\W*(?:re|h)?captcha\W*$
    | kein\ (?:ro)?bot | ein\ mensch | sicherheits(?:abfrage|überprüfung|prüfung|check)
    | pas\ un\ robot | êtes(?:-vous)?\ (?:bien\ )?(?:un\ )?(?:être\ )?humain | (?:vérification|contrôle)\ de\ sécurité
    | (?:no|não)\ (?:eres|es|soy|é|sou)\ u[nm]\ rob[oô] | (?:eres|es|é)\ (?:u[nm]\ )?(?:ser\ )?humano
    | verifica(?:ción|ção)\ de\ segur | non\ (?:sei|sono|essere)\ un\ robot | (?:controllo|verifica)\ di\ sicurezza
    | geen\ robot | een\ mens\ bent | nie\ jeste[sśm]\ robotem | jesteś\ człowiekiem | nej(?:ste|sem)\ robot
    | (?:inte|ikke)\ (?:är\ |er\ )?en\ robot | ole\ robotti | nem\ (?:vagyok\ )?robot | robot\ (?:olmadığ|değil)
    | bukan\ robot | không\ phải\ (?:là\ )?(?:robot|người\ máy) | не\ робот | [вт][ыи]\ (?:человек|людина)
    | δεν\ είστε\ ρομπότ | لست\ (?:برنامج\ )?روبوت | ربات\ نیست | (?:לא|אינך)\ רובוט | रोबोट\ नहीं
    | ロボットでは(?:ない|ありません) | 人間であること | 不是[机機]器人
    | 人[机機][验驗][证證] | 安全[验驗][证證] | 로봇이\ 아[니닙님]"""

_ABOUT_CAPTCHA = r"""(?x) captcha | \b(?:ro)?bot(?!h|t[lo]) | human | v[eé]rif | secur | challenge | puzzle | continue
    | proceed | \bprove | prüf | mensch | humain | \b(?:ро)?бот | капч | провер | 認証 | 確認 | [验驗][证證] | 인증"""


def is_bare(code: str, text: str, status: int) -> bool:
    """Of a page with little text and few links. A contact or sign-in form has other things to fill in."""
    if not any(hint in code for hint in HINTS):
        return False
    is_demanded = status >= 400 or compiled(_DEMAND).search(text) is not None
    if not (is_demanded or len(text) <= _UNEXPLAINED_TEXT or compiled(_ABOUT_CAPTCHA).search(text)):
        return False
    if not is_demanded:
        code = compiled(_GUARDED_BUTTON).sub("", code)
    fields = compiled(_FIELD).findall(code)
    typed = [field for field in fields if not compiled(_NOT_TYPED_IN).search(field)]
    if _widget_at(code) is not None or any(call in code for call in _RENDERS):
        return not typed
    # The answer to a picture may go into a field of any name.
    if code.count("<form") < 10 and compiled(_PICTURE).search(code):
        return bool(fields) and len(typed) <= 1
    return not typed and any(_takes_answer(field) for field in fields)


def is_alone_in_template(markup: str, title: str, status: int) -> bool:
    """Among the site's menus, a short page with a captcha looks the same, so this one must also say what it is."""
    # Many sites load a captcha's script on every page.
    if not any(_is_in_tag(hint, markup) for hint in HINTS):
        return False
    own = own_part(markup)
    at = _captcha_at(own)
    if at is None or own.count("<img") > _MOST_OWN_PICTURES:
        return False
    text = _text_of(without_links(own))
    if status >= 400 or len(text) > BARE_TEXT:
        return status >= 400 and len(text) <= _EXPLAINED_TEXT
    demands = compiled(_DEMAND).search
    if any(map(demands, compiled(r"\s[|:·\u2013\u2014-]\s").split(title))):
        return True
    # A heading or a picture before the last link is the site's, and one after it the page's.
    lead = own[max(0, own.rfind("</a>", 0, own.rfind("</li>", 0, at) + 1)) : at]
    if headings := compiled(_HEADING).findall(lead):
        return any(demands(_text_of(heading)) for heading in headings)
    action = attributes_of(own[:at].rpartition("<form")[2].partition(">")[0]).get("action", "")
    return "<img" not in lead and bool(demands(text) or compiled(_OWN_ACTION).search(action))


def _is_in_tag(hint: str, markup: str) -> bool:
    starts = (markup.rfind("<", max(0, at.start() - 500), at.end()) for at in re.finditer(hint, markup))
    return any(start >= 0 and markup.startswith(_SHOWN_TAGS, start) for start in starts)


def _captcha_at(own: str) -> int | None:
    """Where it is, unless there is something else to fill in."""
    fields = compiled(_FIELD).findall(own)
    typed = sum(not compiled(f"{_NOT_TYPED_IN}|{_SEARCH_BOX}").search(field + " ") for field in fields)
    if (at := _widget_at(own)) is not None:
        return None if typed else at
    has_answer = any(map(_takes_answer, fields))
    if typed + has_answer != 1 or own.count("<form") >= 10:
        return None
    if picture := compiled(_PICTURE).search(own):
        return picture.start(1)
    return own.find(next(filter(_takes_answer, fields))) if has_answer else None


def _widget_at(code: str) -> int | None:
    """Sites put an invisible one on every page."""
    return next((tag.start() for tag in compiled(_WIDGET).finditer(code) if "invisible" not in tag[0]), None)


def _takes_answer(field: str) -> bool:
    return "captcha" in field and "hidden" not in field and "captcha-response" not in field


def _text_of(markup: str) -> str:
    return split(markup).text.replace("’", "'")
