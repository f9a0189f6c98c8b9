"""A sign-in form, and what a browser would send from it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlencode

from skitter._extract.html import tree_of
from skitter._extract.links import Outline
from skitter._model.errors import UsageError
from skitter._model.urls import resolve
from skitter._policy.password_forms import registers

if TYPE_CHECKING:
    from turbohtml import Document, Element

_TYPED = ("text", "email", "tel", "password")
_NEVER_SENT = ("button", "reset", "file")
_SUBMITS = ("submit", "image")
_TABLE_PARTS = ("table", "tbody", "thead", "tfoot", "tr")
_CONTROLS = "input, button, select, textarea"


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
        names_before = self.boxes[: self.boxes.index(self.password)]
        if given.keys().isdisjoint(names_before) and (needed := [n for n in names_before if n in unfilled]):
            raise UsageError(
                f"the --login form needs {needed[-1]}",
                f"give --login-field {needed[-1]}=VALUE, or {needed[-1]}= to leave it empty",
            )
        pairs = [(name, value) for name, value in self.values if name not in given] + list(fields)
        encoding = "utf-8" if self.charset.startswith("UTF-") else _codec(self.charset)
        return urlencode(pairs, encoding=encoding, errors="xmlcharrefreplace").encode()


def sign_in_form(url: str, body: bytes, charset: str | None, wanted: Sequence[str]) -> SignInForm | None:
    """Of the forms with a password, the one that has most of the `wanted` names and does not register.

    Of equals, the one with the fewest boxes.
    """
    tree, charset = tree_of(body, charset)
    base = Outline(tree, url).base
    forms = [_read(tree, form, url, base, charset, wanted) for form in tree.select("form")[:100]]
    return max(
        (form for form in forms if form.password),
        key=lambda form: (
            len(set(wanted) & set(form.names)),
            not registers(form.action or ""),
            -len(form.empty),
        ),
        default=None,
    )


def _read(
    tree: Document, form: Element, url: str, base: str, charset: str, wanted: Sequence[str]
) -> SignInForm:
    controls = _controls_of(tree, form)
    passwords = [each for each in controls if _kind_of(each) == "password" and each.attr("name")]
    # A form may hide a decoy from password managers.
    password = max(passwords, key=lambda each: each.attr("name") in wanted, default=None)
    button = None if password is None else _pressed(controls, password, wanted)
    action = (None if button is None else button.attr("formaction")) or form.attr("action")
    values, names, boxes, empty = [], [], [], []
    for control in controls:
        name, value, kind = control.attr("name"), control.attr("value") or "", _kind_of(control)
        if not name:
            continue
        names.append(name)
        if kind in _SUBMITS and control != button:
            continue
        if kind == "image":
            values += [(f"{name}.x", "0"), (f"{name}.y", "0")]
            continue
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
        values.append((name, value))
    secret = "" if password is None else password.attr("name") or ""
    return SignInForm(resolve(base, action) if action else url, charset, values, names, secret, boxes, empty)


def _controls_of(tree: Document, form: Element) -> list[Element]:
    """Those that can be sent."""
    # A form that starts between a table's rows is empty in the tree, and a browser still sends what follows.
    place = form.closest(", ".join(("td", "th", "caption", *_TABLE_PARTS)))
    table = form.closest("table") if place is not None and place.tag in _TABLE_PARTS else None
    controls = (form if table is None else table).select(_CONTROLS)
    if own_id := form.attr("id"):
        controls += [
            each for each in tree.select("[form]") if each.attr("form") == own_id and each not in controls
        ]
    return [each for each in controls if each.attr("disabled") is None and _kind_of(each) not in _NEVER_SENT]


def _kind_of(control: Element) -> str:
    return (control.attr("type") or {"input": "text", "button": "submit"}.get(control.tag, "")).lower()


def _pressed(controls: list[Element], password: Element, wanted: Sequence[str]) -> Element | None:
    """The button that the user names, or the next after the password: one form may hold a search box too."""
    at = controls.index(password)
    buttons = [each for each in controls[at:] + controls[:at] if _kind_of(each) in _SUBMITS]
    return max(buttons, key=lambda each: each.attr("name") in wanted, default=None)


def _codec(charset: str) -> str:
    import codecs

    try:
        return codecs.lookup(charset).name
    except LookupError:
        return "utf-8"
