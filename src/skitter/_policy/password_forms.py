"""Telling a sign-in form from other pages that ask for a password."""

from __future__ import annotations

from functools import cache

from skitter._model.patterns import compiled
from skitter._model.records import PasswordForm
from skitter._model.urls import path_of
from skitter._policy.action_words import SIGN_OUT, letters_of
from skitter._policy.markup import attributes_of, lowered, own_part, split, without_links
from skitter._policy.sign_ins import names_sign_in

# Characters of text outside forms, links and menus. A page with more has a form in its sidebar, or is about forms.
_MOST_TEXT = 250
_MOST_FORM_TEXT = 1000
_SHELL_TEXT = 60
_MOST_FORMS = 20
_FORM = r"(?s)<form\b.*?(?:</form\s*>|\Z)"
# Discourse has one on every page, for password managers.
_HIDDEN_FORM = r"(?s)<form\b[^<>]{0,300}?display: ?none.*?(?:</form\s*>|\Z)"
_INERT = r"(?s)<!--.*?(?:-->|\Z)|<script\b.*?(?:</script|\Z)"
_CHOICES = r"(?s)<select\b.*?(?:</select|\Z)"
_PASSWORD_BOX = r"""type\s*+=\s*+["']?password"""
_INPUT = r"<input\b[^<>]*+"
_TYPED = ("text", "email", "tel", "number", "password")
_USER = r"e-?mail|user|login|identifier"
_SETS_PASSWORD = r"old|current|new|confirm|repeat|retype|again|verif|[12]\]?$"
_REGISTERS = r"regist|sign[-_]?up|(?:change|reset|set|update)[-_/]?password|password[-_/]?(?:change|reset)"
_CONFIRMS = r"""(?x) confirm | re-?enter | re-?auth | sudo | current[-_\ ]password\ to | bestätig | erneut | bevestig
    | conferm | potwierd | potvr | bekräft | bekr[eæ]ft | vahvist | подтверд | підтверд | 確認 | 确认 | 再入力 | 확인"""
_CONTROL = r"(?s)<(?:a|button)\b[^<>]*+>((?:(?!</?(?:a|button)\b).){0,600})"
_SIGN_OUT_URL = (
    r"""(?:href|action)\s*=\s*["']?[^"'\s>?]{0,200}?(?:/|\?\w+=)(?:log|sign)[-_]?(?:out|off)[/.?&"'\s>]"""
)
_REFUSED = r"""(?x) wrong | incorrect | invalid | fail(?:ed|ure) | denied | try\ again | [/?&_-]error | falsch
    | ungültig | fehlgeschlagen | erron | inválid | errat[oa] | onjuist | неверн | 错误 | 間違 | 正しくありません"""

_CREDENTIALS = r"""(?x) pass | log(?:ged)?.?[io]n | sign(?:ed)?.?in | user | credential | auth | account
    | access | e-?mail | try\ again | anmeld | kennwort | zugang | identifi | contraseña
    | senha | wachtwoord | парол | логин"""
_FEW_WORDS = 4
# Of a JSON answer, as in `"error": null`.
_EMPTY_MEMBER = r""""\w+": ?(?:null|false|0\b|""|\[\]|\{\})"""


def password_form(body: bytes) -> PasswordForm | None:
    """Of a page that has little else. One that sets a new password does not count."""
    markup = compiled(_HIDDEN_FORM).sub("", lowered(body))
    if not compiled(_PASSWORD_BOX).search(markup):
        return None
    own = own_part(markup)
    if len(_prose_of(own)) > _MOST_TEXT or _is_one_long_form(own):
        return None
    # A list of links may have a sign-in box in its margin, and a sign-in page may be one pop-up.
    forms = _forms_in(own, markup)
    if not forms and not split(own).text and len(_prose_of(markup)) <= _MOST_TEXT:
        forms = _forms_in(markup, markup)
    return min(forms, key=lambda form: (form.is_for_member, -len(form.boxes[:2])), default=None)


def is_sign_in_form(body: bytes) -> bool:
    form = password_form(body)
    return form is not None and not form.is_for_member


def is_same_form(form: PasswordForm, login: PasswordForm, posts_to_login: bool) -> bool:
    """Whether a form that came in place of a page is that of `--login`, perhaps in another shape."""
    if form.password != login.password:
        return False
    if form.is_for_member:
        # A template may offer everybody to sign out.
        return posts_to_login or (len(form.boxes) > 1 and form.boxes == login.boxes and not form.action)
    return posts_to_login or len(form.boxes) > 1 or len(login.boxes) == 1


def asks_to_sign_in(body: bytes, is_named: bool, returns: bool) -> bool | None:
    """Of a redirect's target, which may be named as a sign-in form or carry the way back. None if it may."""
    if not (is_named or returns):
        return is_sign_in_form(body)
    markup = lowered(body)
    if forms := _forms_in(markup, markup):
        return is_named or not all(form.is_for_member for form in forms)
    inputs = _inputs_of(markup)
    if any(box.get("type") == "password" for box in inputs):
        return is_named
    # A form may ask for the name first, or be built by a script. An article has a paragraph.
    prose = len(_prose_of(own_part(markup)))
    if prose <= _MOST_TEXT and returns and any(map(_is_for_name, inputs)):
        return True
    may_ask = ("<form" in markup and prose <= _MOST_TEXT) or ("<script" in markup and prose <= _SHELL_TEXT)
    return None if may_ask else False


def says_refused(url: str, body: bytes) -> bool:
    """Whether the page that a sign-in led to is a short notice of failure."""
    markup = lowered(body)
    text = compiled(_EMPTY_MEMBER).sub("", _prose_of(own_part(markup)))
    if len(text) > _MOST_TEXT or _offers_sign_out(markup):
        return False
    # A dashboard may count failed builds.
    is_about_it = len(text.split()) <= _FEW_WORDS or compiled(_CREDENTIALS).search(text)
    return compiled(_REFUSED).search(f"{path_of(url).lower()} {text if is_about_it else ''}") is not None


def registers(action: str) -> bool:
    """Whether a form's action is named as one that makes an account or sets a password."""
    return compiled(_REGISTERS).search(action.lower().partition("?")[0]) is not None


def _forms_in(part: str, page: str) -> list[PasswordForm]:
    part = compiled(_INERT).sub("", part)
    # A script may send boxes that are in no form.
    written = [*compiled(_FORM).findall(part)[:_MOST_FORMS], compiled(_FORM).sub("", part)]
    found = [(form, inputs) for form in written if _asks_old_password(inputs := _inputs_of(form))]
    if not found:
        return []
    is_signed_in, confirms = _offers_sign_out(page), bool(compiled(_CONFIRMS).search(split(part).text))
    forms = []
    for form, inputs in found:
        action = attributes_of(form.partition(">")[0]).get("action", "").replace("&amp;", "&")
        boxes = [box for box in inputs if _is_typed_in(box)]
        knows_user = len(boxes) == 1 and (
            confirms or any(_is_for_name(each) for each in inputs if each not in boxes)
        )
        signs_in = names_sign_in(f"http://host/{action}")
        if signs_in or not registers(action):
            password = next(box for box in boxes if box.get("type") == "password").get("name", "")
            names = [box.get("name", "") for box in boxes]
            forms.append(PasswordForm(password, action, names, (is_signed_in or knows_user) and not signs_in))
    return forms


def _inputs_of(markup: str) -> list[dict[str, str]]:
    return [attributes_of(tag.rstrip("/")) for tag in compiled(_INPUT).findall(markup)]


def _is_typed_in(box: dict[str, str]) -> bool:
    return box.get("type", "text") in _TYPED


def _is_for_name(box: dict[str, str]) -> bool:
    return any(compiled(_USER).match(box.get(key, "")) for key in ("type", "name", "id", "autocomplete"))


def _asks_old_password(inputs: list[dict[str, str]]) -> bool:
    """A second password box is for a new one, unless it takes a PIN or one form holds all of the page."""
    passwords = [box.get("name", "") for box in inputs if box.get("type") == "password"]
    if len(passwords) <= 1:
        return bool(passwords)
    others = sum(map(_is_typed_in, inputs)) - len(passwords)
    renews = [compiled(_SETS_PASSWORD).search(name) for name in passwords]
    return others > 0 and (not any(renews) or (len(passwords) == 3 and others > 1 and not renews[0]))


def _offers_sign_out(markup: str) -> bool:
    markup = compiled(_INERT).sub("", markup)
    labels = (letters_of(split(label).text) for label in compiled(_CONTROL).findall(markup))
    return compiled(_SIGN_OUT_URL).search(markup) is not None or not _sign_out_labels().isdisjoint(labels)


@cache
def _sign_out_labels() -> frozenset[str]:
    return frozenset(map(letters_of, SIGN_OUT))


def _is_one_long_form(own: str) -> bool:
    """ASP.NET wraps a whole page in one."""
    return len(split(without_links(compiled(_CHOICES).sub("", own))).text) > _MOST_FORM_TEXT


def _prose_of(own: str) -> str:
    return split(without_links(compiled(_FORM).sub(" ", own))).text
