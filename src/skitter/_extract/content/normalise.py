"""Rewriting what generators and widgets build into plain HTML, before the content is chosen."""

from __future__ import annotations

from turbohtml import Element

from skitter._extract.content.measures import exceeds, size

_NEVER_TEXT = ("script", "style", "template", "svg", "iframe", "noembed", "noframes", "title", "datalist")
_CONTROLS = ("button", "select", "textarea", "input", "video", "audio", "object", "canvas", "rp")
_TEXT_FIELD = "input:is([type=email],[type=search],[type=password],[type=text]),textarea"


def normalise(body: Element, *, whole_page: bool) -> None:
    for element in list(body.iter_elements(_NEVER_TEXT)):
        element.extract()
    if not whole_page:
        _drop_controls(body)


def _drop_controls(body: Element) -> None:
    for form in list(body.iter_elements("form")):
        if (
            form.select_one(_TEXT_FIELD)
            and not form.select_one("h1,th,[itemprop]")
            and not exceeds(form, 500)
        ):
            form.extract()
    for control in list(body.iter_elements(_CONTROLS)):
        # The headings and questions of an accordion are buttons.
        if control.tag != "button" or not (control.closest("h2,h3,h4,h5,dt") or "?" in control.text):
            control.extract()
    half = None
    for fallback in list(body.iter_elements("noscript")):
        # An application may put its whole content here, for clients like us.
        if exceeds(fallback, 200):
            half = half or size(body) // 2
            if exceeds(fallback, half):
                break
        fallback.extract()
