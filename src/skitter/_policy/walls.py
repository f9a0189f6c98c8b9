"""Recognising a wall against bots, so that it is neither stored as a page nor taken for a page's end.

Vendors put some of their scripts on every page that they protect, and articles quote the rest. So a mark counts
only if it is particular to the wall, stands in the markup, and the page says little.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache

from skitter._model.http import header
from skitter._policy.markup import LARGEST, split

# A wall links to its vendor and to little else.
MOST_LINKS = 8
# Characters of text: on a vendor's wall, which may explain itself, and on a page that has only a general sign.
_MOST_TEXT = 2500
_BARE_TEXT = 500

# The header, what its value starts with, and the vendor.
_HEADERS = (
    ("cf-mitigated", "challenge", "Cloudflare"),
    ("x-amzn-waf-action", "", "AWS WAF"),
    ("x-vercel-mitigated", "challenge", "Vercel"),
    ("sg-captcha", "challenge", "SiteGround"),
)
# These come with real pages too.
_ERROR_HEADERS = (("x-dd-b", "", "DataDome"), ("x-kpsdk-ct", "", "Kasada"), ("x-sucuri-block", "", "Sucuri"))
_MARKS = {
    "Cloudflare": (
        "_cf_chl_opt",
        "cf-browser-verification",
        "cf-challenge-running",
        "/orchestrate/chl_page/",
    ),
    "AWS WAF": ("window.gokuprops", "awswafintegration.checkforcerefresh", "awswafcaptcha.rendercaptcha"),
    "Anubis": ("anubis_challenge", "/.within.website/x/cmd/anubis/"),
    "go-away": ("/.well-known/.git.gammaspectra.live/",),
    "DataDome": ("captcha-delivery.com",),
    "HUMAN (PerimeterX)": ("px-captcha", "captcha.px-cdn.net", "captcha.px-cloud.net"),
    "Imperva": ("_incapsula_resource?cwudnsai", "_incapsula_resource?swudnsai", "distil_r_captcha"),
    "Akamai": ("sec-if-cpt-container", "/_sec/cp_challenge/", "/_sec/verify?provider=", "bm-verify"),
    "Sucuri": ("sucuri_cloudproxy_js",),
    "DDoS-Guard": ("/ddos-guard/js-challenge", "check.ddos-guard.net", "ddg-captcha"),
    "Radware": ("validate.perfdrive.com/", "captcha.perfdrive.com"),
    "Vercel": ("/.well-known/vercel/security/",),
    "SiteGround": ("/.well-known/sgcaptcha/",),
    "Amazon": ("/errors/validatecaptcha",),
    "Yandex": ('action="/checkcaptcha',),
}
# Scripts that real pages load too, and that are a wall on a page with no text at all.
_LONE_MARKS = {
    "Imperva": ("_incapsula_resource?",),
    "Kasada": ("window.kpsdk",),
    "F5": ("/tspd/", "bobcmn"),
    "Fastly": ("/_fs-ch-",),
}
_BLOCK_NOTICES = {
    "Imperva": ("incapsula incident id",),
    "F5": ("please consult with your administrator. your support id is",),
}
_ERROR_NOTICES = {
    "Cloudflare": (
        "sorry, you have been blocked",
        "has banned your access based on your browser's signature",
    ),
    "Akamai": ("errors.edgesuite.net", "on this server. reference #"),
    "Sucuri": ("sucuri website firewall",),
}
_TITLE = r"""(?x) \W*(?: just\ a\ moment | one\ moment,?\ please | checking\ your\ browser.* | pardon\ our\ interruption
    | attention\ required!\ \|\ cloudflare | are\ you\ (?:a\ )?(?:robot|human) | (?:ro)?bot\ (?:check|verification)
    | (?:please\ )?verify(?:ing)?\ (?:that\ )?you(?:'re|\ are)\ (?:a\ )?human | human\ verification
    | making\ sure\ you're\ not\ a\ bot | vercel\ security\ checkpoint | client\ challenge | ddos-guard
    | access\ to\ this\ page\ has\ been\ denied )\W*"""
_WIDGET = r"""(?x) <(?:altcha-widget | (?:div|button|iframe)\b[^<>]{0,400}?
    (?:g-recaptcha|h-captcha|cf-turnstile|frc-captcha|smart-captcha|geetest|funcaptcha|arkoselabs|data-sitekey
    |/recaptcha/|hcaptcha\.com))"""
_PICTURE = r"(?s)<form\b(?:(?!</form).){0,3000}?<img\b[^<>]{0,400}?captcha"
_RENDERS = ("grecaptcha.render(", "hcaptcha.render(", "turnstile.render(")
# A page names a wall in these without being one.
_INERT = (
    r"(?s)<style\b.*?(?:</style|\Z)|<(?:meta(?![^>]{0,60}refresh)|link|h[1-6]|a|code|pre|section)\b[^>]*+"
)
_FIELD = r"<(?:input|textarea|select)\b[^<>]*+"
_NOT_TYPED_IN = r"""type\s*=\s*["']?(?:hidden|submit|button|image|checkbox)|captcha"""

_compiled = cache(re.compile)


def wall_by_headers(status: int, head: bytes) -> str | None:
    """The vendor, if the headers name one."""
    for name, start, vendor in _HEADERS + (_ERROR_HEADERS if status >= 400 else ()):
        if (value := header(head, name)) and value.lower().startswith(start):
            return vendor
    return None


def wall_in(body: bytes, title: str | None, status: int = 200) -> str | None:
    """What kind of wall a page is, if it is one. `body` has no codings left on it."""
    if len(body) > LARGEST:
        return None
    code, text = split(body)
    if len(text) > _MOST_TEXT:
        return None
    code = _compiled(_INERT).sub("", code)
    vendor = _first(_MARKS, code) or (status >= 400 and _first(_ERROR_NOTICES, text))
    if vendor or len(text) > _BARE_TEXT:
        return vendor or None
    vendor = _first(_BLOCK_NOTICES, text) or ((status >= 400 or not text) and _first(_LONE_MARKS, code))
    if vendor:
        return vendor
    title = (title or "").lower().replace("’", "'")
    if (status >= 400 or "<script" in code or "<form" in code) and _compiled(_TITLE).fullmatch(title):
        return "a browser check"
    return "a captcha" if _is_bare_captcha(code) else None


def _first(marks: Mapping[str, tuple[str, ...]], text: str) -> str | None:
    return next((vendor for vendor, own in marks.items() if any(mark in text for mark in own)), None)


def _is_bare_captcha(code: str) -> bool:
    """A contact or sign-in form may have a captcha too, but it has other things to fill in."""
    if not any(word in code for word in ("captcha", "turnstile", "altcha", "geetest", "arkoselabs")):
        return False
    fields = _compiled(_FIELD).findall(code)
    typed = [field for field in fields if not _compiled(_NOT_TYPED_IN).search(field)]
    if _compiled(_WIDGET).search(code) or any(call in code for call in _RENDERS):
        return not typed
    # The answer to a picture may go into a field of any name.
    if code.count("<form") < 10 and _compiled(_PICTURE).search(code):
        return bool(fields) and len(typed) <= 1
    return not typed and any("captcha" in field and "hidden" not in field for field in fields)
