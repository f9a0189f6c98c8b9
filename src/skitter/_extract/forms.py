"""A sign-in form, and what a browser would send from it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlencode

from skitter._extract.html import tree_of
from skitter._extract.links import Outline
from skitter._model.errors import UsageError
from skitter._model.urls import resolve

if TYPE_CHECKING:
    from turbohtml import Document, Element

_TYPED = ("text", "email", "tel", "password")
_NEVER_SENT = ("button", "reset", "file", "image")


class SignInForm(NamedTuple):
    action: str | None
    charset: str
    # What it sends if nothing is typed, in order.
    values: list[tuple[str, str]]
    # The names of all its controls, of the password, of the boxes to type in, and of those that are empty.
    names: list[str]
    password: str
    boxes: list[str]
    empty: list[str]

    def filled_in(self, fields: Sequence[tuple[str, str]]) -> bytes:
        """The body of its POST. A slip is refused here, since a wrong try may count toward locking the account."""
        given = dict(fields)
        unfilled = [name for name in self.empty if name not in given]
        unknown = [name for name in given if name not in self.names]
        if self.password not in given or (unfilled and unknown):
            has_not = f"has no field {unknown[0]}" if unknown else f"needs {self.password}"
            raise UsageError(
                f"the --login form {has_not}",
                f"give --login-field for {', '.join(self.empty or [self.password])}",
            )
        pairs = [(name, value) for name, value in self.values if name not in given] + list(fields)
        encoding = "utf-8" if self.charset.startswith("UTF-") else _codec(self.charset)
        return urlencode(pairs, encoding=encoding, errors="xmlcharrefreplace").encode()


def sign_in_form(url: str, body: bytes, charset: str | None, wanted: Sequence[str]) -> SignInForm | None:
    """Of the forms with a password, the one that has most of the `wanted` names, and then the fewest boxes."""
    tree, charset = tree_of(body, charset)
    base = Outline(tree, url).base
    forms = [_read(tree, form, url, base, charset) for form in tree.select("form")[:100]]
    return max(
        (form for form in forms if form.password),
        key=lambda form: (len(set(wanted) & set(form.names)), -len(form.empty)),
        default=None,
    )


def _read(tree: Document, form: Element, url: str, base: str, charset: str) -> SignInForm:
    controls = form.select("input, button, select, textarea")
    if own_id := form.attr("id"):
        controls += [
            each for each in tree.select("[form]") if each.attr("form") == own_id and each not in controls
        ]
    values, names, boxes, empty, password, is_pressed = [], [], [], [], "", False
    action = form.attr("action")
    for control in controls:
        name, value = control.attr("name"), control.attr("value") or ""
        kind = (control.attr("type") or {"input": "text", "button": "submit"}.get(control.tag, "")).lower()
        if control.attr("disabled") is not None or kind in _NEVER_SENT:
            continue
        if kind == "submit":
            # Enter presses the first button.
            if is_pressed:
                continue
            is_pressed, action = True, control.attr("formaction") or action
        if not name:
            continue
        names.append(name)
        if kind in ("checkbox", "radio"):
            if control.attr("checked") is None:
                continue
            value = value or "on"
        elif control.tag == "textarea":
            value = control.text
        elif control.tag == "select":
            option = control.select_one("option[selected]") or control.select_one("option")
            value = "" if option is None else option.attr("value") or option.text.strip()
        elif kind in _TYPED:
            boxes.append(name)
            if not value:
                empty.append(name)
        password = password or (name if kind == "password" else "")
        values.append((name, value))
    return SignInForm(
        resolve(base, action) if action else url, charset, values, names, password, boxes, empty
    )


def _codec(charset: str) -> str:
    import codecs

    try:
        return codecs.lookup(charset).name
    except LookupError:
        return "utf-8"
