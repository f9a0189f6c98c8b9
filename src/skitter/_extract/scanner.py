# cython: boundscheck=True, wraparound=False, auto_pickle=False
"""The title and links of an HTML page in UTF-8, from one pass over its bytes and with no tree.

It follows the HTML tokenizer, and knows only as much about tree construction as changes the tokens or their order:
tables, templates, SVG and MathML. Where the tree could say something else, the scanner is unsure.

Indexing the page is bounds-checked. The C calls and fixed arrays are not, so what goes to them is tested or masked.
"""

from collections.abc import Iterable
from typing import Any

import cython
from cython import Py_ssize_t, bint, uchar, ulonglong
from cython.cimports.libc.string import memchr, memcmp, memset

from skitter._extract.entities import unescape
from skitter._extract.labels import INLINE_TAGS

# What a tag means to the scanner. Those from TABLE on build tables.
PLAIN = cython.declare(cython.int, 0)
ANCHOR = cython.declare(cython.int, 1)
TITLE = cython.declare(cython.int, 2)
META = cython.declare(cython.int, 3)
SCRIPT = cython.declare(cython.int, 4)
RAW_TEXT = cython.declare(cython.int, 5)
PLAINTEXT = cython.declare(cython.int, 6)
SVG = cython.declare(cython.int, 7)
MATH = cython.declare(cython.int, 8)
TEMPLATE = cython.declare(cython.int, 9)
SELECT = cython.declare(cython.int, 10)
FRAME = cython.declare(cython.int, 11)
FONT = cython.declare(cython.int, 12)
OBJECT = cython.declare(cython.int, 13)
UNSURE = cython.declare(cython.int, 14)
TABLE = cython.declare(cython.int, 15)
CAPTION = cython.declare(cython.int, 16)
COLUMN = cython.declare(cython.int, 17)
SECTION = cython.declare(cython.int, 18)
ROW = cython.declare(cython.int, 19)
CELL = cython.declare(cython.int, 20)

_KINDS = {
    ANCHOR: "a",
    TITLE: "title",
    META: "meta",
    SCRIPT: "script",
    RAW_TEXT: "style textarea xmp iframe noembed",
    PLAINTEXT: "plaintext",
    SVG: "svg",
    MATH: "math",
    TEMPLATE: "template",
    SELECT: "select",
    FRAME: "frame",
    FONT: "font",
    OBJECT: "object applet marquee",
    # These may throw the body away, be filled with copies of other elements, or hold a document of their own.
    UNSURE: "frameset selectedcontent noframes",
    TABLE: "table",
    CAPTION: "caption",
    COLUMN: "col colgroup",
    SECTION: "tbody thead tfoot",
    ROW: "tr",
    CELL: "td th",
}

ENDS_FOREIGN = cython.declare(cython.int, 1)
HOLDS_HTML_IN_SVG = cython.declare(cython.int, 2)
HOLDS_HTML_IN_MATH = cython.declare(cython.int, 4)
NEVER_PILES_UP = cython.declare(cython.int, 8)
VOID = cython.declare(cython.int, 16)
WANTED = cython.declare(cython.int, 32)
# Its start and its end close no other element.
INLINE = cython.declare(cython.int, 64)

_TRAITS = {
    ENDS_FOREIGN: "b big blockquote body br center code dd div dl dt em embed h1 h2 h3 h4 h5 h6 head hr i img li"
    " listing menu meta nobr ol p pre ruby s small span strong strike sub sup table tt u ul var",
    HOLDS_HTML_IN_SVG: "title desc foreignobject",
    HOLDS_HTML_IN_MATH: "mi mo mn ms mtext annotation-xml",
    NEVER_PILES_UP: "a p li dd dt option caption colgroup tbody thead tfoot tr td th html head body",
    VOID: "area base br col embed frame hr img input link meta param source track wbr",
    INLINE: " ".join(INLINE_TAGS),
}

# A browser stops nesting at 512 elements, and the tree with it. These keep well short of that.
MOST_OPEN = cython.declare(cython.int, 128)
MOST_LEVELS = cython.declare(cython.int, 32)
# Bounds on the work that is left to Python: the bytes of one value, and of all on a page.
LONGEST_VALUE = cython.declare(Py_ssize_t, 64 * 1024)
MOST_SLOW_BYTES = cython.declare(Py_ssize_t, 1024 * 1024)
# How far a browser looks for a charset before it parses.
PRESCAN = cython.declare(Py_ssize_t, 1024)

MOST_NOTES = cython.declare(Py_ssize_t, 2000)
MOST_SCRIPT_BYTES = cython.declare(Py_ssize_t, 32 * 1024)

# Where the scan is, for the text of links. After TANGLED markup, the tree may put any later text in a link.
OUTSIDE = cython.declare(cython.int, 0)
IN_LINK = cython.declare(cython.int, 1)
TANGLED = cython.declare(cython.int, 2)
# How the letters of a text compare with the starts of labels. SUSPECT is a whole start, or the beginning of one.
NO_LETTERS = cython.declare(cython.int, 0)
HARMLESS = cython.declare(cython.int, 1)
SUSPECT = cython.declare(cython.int, 2)
ESCAPED = cython.declare(cython.int, 3)
# In the trie of those starts, the node that ends one.
WHOLE = cython.declare(cython.int, 1)

# An open table, template or object. `section` and `cell` are the slots of the open ones' names, or -1.
# `before` counts the findings that the tree puts before the table.
Level: Any = cython.struct(
    kind=cython.int, slot=cython.int, section=cython.int, row=bint, cell=cython.int, before=Py_ssize_t
)
Span: Any = cython.struct(start=Py_ssize_t, end=Py_ssize_t)
Tag: Any = cython.struct(key=ulonglong, length=Py_ssize_t, kind=cython.int, traits=cython.int)


class UnsureError(Exception):
    """Only the tree can tell what this page holds."""


@cython.final
@cython.cclass
class Scanner:
    """Holds the findings of the last `scan`.

    `wanted` lists (element, attribute, word): such an element is reported in `elements`, with all its attributes,
    if that attribute may contain the word. `starts` are the first letters of the labels that are reported in `notes`.
    """

    # The text of the first title.
    title = cython.declare(object, visibility="readonly")
    # Of each <a>, cut after any "#". Most repeats are left out.
    hrefs = cython.declare(list, visibility="readonly")
    # Where in `hrefs` the links with rel=nofollow are.
    nofollow = cython.declare(list, visibility="readonly")
    elements = cython.declare(list, visibility="readonly")
    # The attributes of the first <meta> that speaks of a charset, if `scan` was asked for it.
    charset_tag = cython.declare(object, visibility="readonly")
    has_script = cython.declare(bint, visibility="readonly")
    may_ask_password = cython.declare(bint, visibility="readonly")
    code_tags = cython.declare(Py_ssize_t, visibility="readonly")
    # None, or (href, attribute or "text", value) for labels of links, and ("", "script", code) for what a click runs.
    notes = cython.declare(object, visibility="readonly")

    _tags = cython.declare(Tag[1024])
    _tbody: cython.int
    _link_tag: cython.int
    _names: list[bytes]
    _wanted: list[list[tuple[bytes, bytes]]]

    _seeks_charset: bint
    _findings: Py_ssize_t
    _slow_bytes: Py_ssize_t
    _recent = cython.declare(Span[512])
    _unclosed = cython.declare(uchar[256])  # type: ignore[misc, valid-type]
    _open: cython.int
    _levels = cython.declare(Level[32])
    _depth: cython.int
    _foreign = cython.declare(Span[32])
    _foreign_traits = cython.declare(uchar[32])  # type: ignore[misc, valid-type]
    _foreign_depth: cython.int
    _holds_html: cython.int

    # A trie with 256 places for each node, each of which holds the next node or 0.
    _trie = cython.declare(cython.ushort[524288])  # type: ignore[misc, valid-type]
    _node: cython.int
    _begun: cython.int
    _script_bytes: Py_ssize_t
    _link_state: cython.int
    _link: Span
    _inner = cython.declare(ulonglong[16])  # type: ignore[misc, valid-type]
    _inner_depth: cython.int
    _inner_count: cython.int
    _runs = cython.declare(Span[64])
    _run_count: cython.int
    _has_block: bint
    _is_drawn: bint
    _awaits_letters: bint
    _is_suspect: bint

    # The tag and the attribute that were read last.
    _tag: Span
    _key: ulonglong
    _name: Span
    _value: Span
    _self_closing: bint

    def __init__(self, wanted: Iterable[tuple[str, str, str]], starts: Iterable[bytes]) -> None:
        self._add_starts(sorted(starts, key=len))
        self._names = [b""] * 1024
        self._wanted = [[] for _ in range(1024)]
        for kind, names in _KINDS.items():
            for name in names.split():
                self._tags[self._register(name.encode())].kind = kind
        for trait, names in _TRAITS.items():
            for name in names.split():
                slot: cython.int = self._register(name.encode())
                self._tags[slot].traits |= trait
        self._tbody = self._register(b"tbody")
        self._link_tag = self._register(b"link")
        for name, attribute, word in wanted:
            slot = self._register(name.encode())
            self._tags[slot].traits |= WANTED
            self._wanted[slot].append((attribute.encode(), word.encode()))

    @cython.cfunc
    def _add_starts(self, starts: list[bytes]) -> None:
        """Shorter ones come first. Node 0 is the root."""
        nodes: cython.int = WHOLE + 1
        start: bytes
        for start in starts:
            node: cython.int = 0
            for at in range(len(start)):
                place: cython.int = node * 256 + start[at]
                if not self._trie[place]:
                    if nodes >= 2048:
                        raise ValueError("too many labels")
                    self._trie[place] = WHOLE if at == len(start) - 1 else nodes
                    nodes += self._trie[place] != WHOLE
                node = self._trie[place]
                if node == WHOLE:
                    break

    @cython.cfunc
    @cython.exceptval(-1)
    def _register(self, name: bytes) -> cython.int:
        self._read_name(name + b">", 0)
        slot: cython.int = _slot_of(self._key)
        while self._names[slot] not in (b"", name):
            slot = (slot + 1) & 1023
        self._names[slot] = name
        self._tags[slot].key = self._key
        self._tags[slot].length = len(name)
        return slot

    def scan(self, page: bytes, seeks_charset: bint) -> None:
        """Raises UnsureError."""
        self.title = self.charset_tag = self.notes = None
        self._link_state, self._script_bytes, self._begun = OUTSIDE, 0, 0
        self.hrefs, self.nofollow, self.elements = [], [], []
        self.has_script = self.may_ask_password = False
        self.code_tags = 0
        self._seeks_charset = seeks_charset
        self._findings = self._slow_bytes = self._open = self._depth = self._foreign_depth = 0
        memset(self._recent, 0, cython.sizeof(self._recent))
        memset(self._unclosed, 0, cython.sizeof(self._unclosed))
        size: Py_ssize_t = len(page)
        at: Py_ssize_t = 0
        while at < size:
            if page[at] != ord("<"):
                start: Py_ssize_t = at
                at = _find(page, ord("<"), at)
                if self._link_state:
                    self._link_text(page, Span(start, at))
            at += 1
            if at + 1 >= size:
                if self._link_state:
                    self._tangle()
                    self._link_text(page, Span(min(at, size), size))
                break
            byte: uchar = page[at]
            if _is_letter(byte):
                at = self._start_tag(page, at)
            elif byte == ord("/") and _is_letter(page[at + 1]):
                at = self._end_tag(page, at + 1)
            elif byte == ord("!") and _is_at(page, at, b"!--"):
                self._inner_count += self._link_state == IN_LINK
                at = _after_comment(page, at + 3)
            elif byte == ord("!") and self._foreign_depth and page[at : at + 8] == b"![CDATA[":
                start = at + 8
                at = _after_cdata(page, start)
                if self._link_state:
                    self._tangle()
                    self._tangled_text(page, Span(start, at), True)
            elif byte in (ord("!"), ord("/"), ord("?")):
                at = _find(page, ord(">"), at) + 1
            elif self._link_state:
                self._tangle()
        if self._link_state:
            self._tangle()
        if self._seeks_charset:
            _check_prescan(page, size)

    # Tags. Each function returns where the scan goes on, which is past the page's end if the tag is cut short.

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def _read_name(self, page: bytes, at: Py_ssize_t) -> Py_ssize_t:
        """The key is the name's last eight bytes, in lower case."""
        size: Py_ssize_t = len(page)
        start: Py_ssize_t = at
        key: ulonglong = 0
        while at < size:
            byte: uchar = page[at]
            if byte <= ord(">") and _ends_name(byte):
                break
            key = key << 8 | _lower(byte)
            at += 1
        self._tag.start, self._tag.end, self._key = start, at, key
        return at

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def _look_up(self, page: bytes) -> cython.int:
        """The slot of the last tag's name, which is an empty one for a name that means nothing here."""
        length: Py_ssize_t = self._tag.end - self._tag.start
        slot: cython.int = _slot_of(self._key)
        while self._tags[slot].length:
            is_alike: bint = self._tags[slot].key == self._key and self._tags[slot].length == length
            if is_alike and (length <= 8 or _is_at(page, self._tag.start, self._names[slot])):
                break
            slot = (slot + 1) & 1023
        return slot

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def _read_attribute(self, page: bytes, at: Py_ssize_t) -> Py_ssize_t:
        """Where the tag ends instead, the name is empty."""
        size: Py_ssize_t = len(page)
        first: Py_ssize_t = at
        while at < size and (_is_space(page[at]) or page[at] == ord("/")):
            at += 1
        if at >= size or page[at] == ord(">"):
            self._name.start = self._name.end = 0
            self._self_closing = first < at < size and page[at - 1] == ord("/")
            return at + 1
        start: Py_ssize_t = at
        at += 1
        while at < size and (page[at] > ord(">") or not (page[at] == ord("=") or _ends_name(page[at]))):
            at += 1
        self._name.start, self._name.end = start, at
        while at < size and _is_space(page[at]):
            at += 1
        if at >= size or page[at] != ord("="):
            self._value.start = self._value.end = at
            return at
        at += 1
        while at < size and _is_space(page[at]):
            at += 1
        if at < size and (page[at] == ord('"') or page[at] == ord("'")):
            end: Py_ssize_t = _find(page, page[at], at + 1)
            self._value.start, self._value.end = at + 1, end
            return end + 1
        start = at
        while at < size and page[at] != ord(">") and not _is_space(page[at]):
            at += 1
        self._value.start, self._value.end = start, at
        return at

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def _skip_attributes(self, page: bytes, at: Py_ssize_t) -> Py_ssize_t:
        if at < len(page) and page[at] == ord(">"):
            self._self_closing = False
            return at + 1
        return self._pass_attributes(page, at)

    @cython.cfunc
    @cython.exceptval(-1)
    def _pass_attributes(self, page: bytes, at: Py_ssize_t) -> Py_ssize_t:
        at = self._read_attribute(page, at)
        while self._name.end:
            if self._name.end - self._name.start == 7 and _is_at(page, self._name.start, b"onclick"):
                self._note_script(page, self._value)
            at = self._read_attribute(page, at)
        return at

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def _start_tag(self, page: bytes, at: Py_ssize_t) -> Py_ssize_t:
        attributes: Py_ssize_t = self._read_name(page, at)
        is_input: bint = attributes - at == 5 and _is_at(page, at, b"input")
        self.code_tags += attributes - at == 4 and page[at] == ord("c") and _is_at(page, at, b"code")
        slot: cython.int = self._look_up(page)
        kind: cython.int = self._tags[slot].kind
        traits: cython.int = self._tags[slot].traits
        if kind == ANCHOR and self._link_state:
            self._tangle()
        at = self._anchor(page, attributes) if kind == ANCHOR else self._skip_attributes(page, attributes)
        if at > len(page):
            return at
        is_foreign: bint = self._foreign_depth and self._start_in_foreign(page, kind, traits)
        if self._link_state and (kind != ANCHOR or self._link_state == TANGLED):
            self._start_in_link(page, attributes, slot, is_foreign)
        if traits & WANTED and (is_foreign or kind != FRAME):
            self._report(page, attributes, slot)
        if kind == SCRIPT:
            self.has_script = True
        elif is_input and _contains(page, attributes, at, b"password"):
            self.may_ask_password = True
        if is_foreign:
            return at
        if not traits & (NEVER_PILES_UP | VOID) and kind != SVG and kind != MATH:
            self._open += 1
            count: cython.int = _slot_of(self._key) & 255
            self._unclosed[count] += self._unclosed[count] < 255
        if kind <= ANCHOR:
            return at
        end: Py_ssize_t = self._start_special(page, attributes, at, slot)
        if self._link_state and end > at:
            self._tangled_text(page, Span(at, min(end, len(page))), kind != TITLE)
        return end

    @cython.cfunc
    @cython.exceptval(-1)
    def _start_special(
        self, page: bytes, attributes: Py_ssize_t, at: Py_ssize_t, slot: cython.int
    ) -> Py_ssize_t:
        kind: cython.int = self._tags[slot].kind
        if kind >= TABLE:
            self._start_in_table(kind, slot)
        elif kind == SCRIPT:
            return _script_end(page, at)
        elif kind == RAW_TEXT:
            return _text_end(page, at, self._names[slot])
        elif kind == TITLE:
            return self._title(page, at)
        elif kind == META:
            if self._seeks_charset:
                self._charset(page, attributes, at)
        elif kind in (SVG, MATH):
            self._holds_html = HOLDS_HTML_IN_SVG if kind == SVG else HOLDS_HTML_IN_MATH
            self._open_foreign(page, 0)
        elif kind in (TEMPLATE, OBJECT):
            # A shadow root takes its content out of the tree.
            if self._is_between_cells() or (
                kind == TEMPLATE and _contains(page, attributes, at, b"shadowroot")
            ):
                raise UnsureError
            self._open_level(kind, slot)
        elif kind == PLAINTEXT:
            return len(page)
        elif kind == UNSURE or (kind == SELECT and self._innermost() == OBJECT):
            raise UnsureError
        return at

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def _end_tag(self, page: bytes, at: Py_ssize_t) -> Py_ssize_t:
        at = self._skip_attributes(page, self._read_name(page, at))
        if at > len(page):
            return at
        if self._link_state == IN_LINK:
            self._end_in_link(page)
        if self._foreign_depth:
            self._end_in_foreign(page)
            return at
        count: cython.int = _slot_of(self._key) & 255
        if self._unclosed[count]:
            self._unclosed[count] -= 1
            self._open -= 1
        if self._depth:
            self._end_in_level(self._look_up(page))
        return at

    # Findings.

    @cython.cfunc
    @cython.exceptval(-1)
    def _anchor(self, page: bytes, at: Py_ssize_t) -> Py_ssize_t:
        href = cython.declare(Span, Span(0, 0))
        rel = cython.declare(Span, Span(0, 0))
        attributes: Py_ssize_t = at
        has_more: bint = False
        at = self._read_attribute(page, at)
        while self._name.end:
            if not href.end and _is_named(page, self._name, b"href"):
                href = self._value
            elif not rel.end and _is_named(page, self._name, b"rel"):
                rel = self._value
            elif _is_named(page, self._name, b"onclick"):
                self._note_script(page, self._value)
            elif _is_named(page, self._name, b"xlink:href"):
                raise UnsureError
            elif not has_more:
                has_more = self._is_label(page)
            at = self._read_attribute(page, at)
        if at > len(page) or not href.end:
            return at
        self._count_finding()
        if href.end - href.start > 11 and _may_start_script(page, href):
            self._note_script(page, href)
        mark: Py_ssize_t = _find_before(page, ord("#"), href.start, href.end)
        has_fragment: bint = mark < href.end and page[mark - 1] != ord("&")
        if not has_fragment:
            self._start_link(href)
            if has_more:
                self._note_labels(page, attributes, True)
        if rel.end and _may_contain(page, rel, b"nofollow") and "nofollow" in self._text(page, rel).lower():
            self.nofollow.append(len(self.hrefs))
            self.hrefs.append(self._text(page, href))
        else:
            self._add_href(page, Span(href.start, mark + 1) if has_fragment else href)
        return at

    @cython.cfunc
    def _add_href(self, page: bytes, href: Span) -> None:
        # A hash of a few bytes, with no probing: a miss only costs an object, and no page can make this slow.
        length: Py_ssize_t = href.end - href.start
        key: ulonglong = length
        back: Py_ssize_t = 1
        while back <= length:
            key = key * 257 + page[href.end - back]
            back += 1 + back // 2
        slot: cython.int = _slot_of(key) & 511
        if not (self._recent[slot].end and _are_same(page, self._recent[slot], href)):
            self._recent[slot] = href
            self.hrefs.append(self._text(page, href))

    @cython.cfunc
    @cython.exceptval(-1)
    def _title(self, page: bytes, at: Py_ssize_t) -> Py_ssize_t:
        end: Py_ssize_t = _text_end(page, at, b"title")
        self._count_finding()
        if self.title is None:
            self.title = self._text(page, Span(at, end), False)
        return end

    @cython.cfunc
    def _report(self, page: bytes, attributes: Py_ssize_t, slot: cython.int) -> None:
        attribute: bytes
        word: bytes
        at: Py_ssize_t = self._read_attribute(page, attributes)
        while self._name.end:
            # The commonest <link> by far, which need not be compared with each word.
            if slot == self._link_tag and self._names_style_sheet(page):
                return
            for attribute, word in self._wanted[slot]:
                if _is_named(page, self._name, attribute) and _may_contain(page, self._value, word):
                    self._count_finding()
                    self.elements.append((self._names[slot].decode(), self._attributes(page, attributes)))
                    return
            at = self._read_attribute(page, at)

    @cython.cfunc
    @cython.exceptval(-1)
    def _names_style_sheet(self, page: bytes) -> bint:
        return _is_named(page, self._name, b"rel") and _is_named(page, self._value, b"stylesheet")

    @cython.cfunc
    def _charset(self, page: bytes, attributes: Py_ssize_t, end: Py_ssize_t) -> None:
        if not _may_contain(page, Span(attributes, end), b"charset"):
            return
        found = self._attributes(page, attributes)
        if "charset" in found or found.get("http-equiv", "").lower() == "content-type":
            _check_prescan(page, self._tag.start)
            self._count_finding()
            self.charset_tag, self._seeks_charset = found, False

    @cython.cfunc
    def _attributes(self, page: bytes, at: Py_ssize_t) -> dict[str, str]:
        found: dict[str, str] = {}
        at = self._read_attribute(page, at)
        while self._name.end:
            name = page[self._name.start : self._name.end].lower().decode("latin-1")
            self._spend(16 + self._value.end - self._value.start)
            found.setdefault(name, self._text(page, self._value))
            at = self._read_attribute(page, at)
        return found

    @cython.cfunc
    def _text(self, page: bytes, span: Span, in_attribute: bint = True) -> str:
        text: str = page[span.start : span.end].decode("utf-8", "replace")
        if _has(page, span, ord("&")) or _has(page, span, ord("\r")) or _has(page, span, 0):
            self._spend(span.end - span.start)
            return unescape(text, bool(in_attribute))
        return text

    @cython.cfunc
    def _spend(self, size: Py_ssize_t) -> None:
        self._slow_bytes += size
        if size > LONGEST_VALUE or self._slow_bytes > MOST_SLOW_BYTES:
            raise UnsureError

    # Labels and scripts. Few are suspect, and only those cost more than a look at their first letters.

    @cython.cfunc
    def _note(self, href: str, name: str, value: str) -> None:
        if self.notes is None:
            self.notes = []
        if len(self.notes) >= MOST_NOTES:
            raise UnsureError
        self._spend(len(href) + len(value))
        self.notes.append((href, name, value))

    @cython.cfunc
    def _note_script(self, page: bytes, code: Span) -> None:
        # "location" and "open", from their rarer letters.
        if _has(page, code, ord("&")) or _spells(page, code, b"cation") or _spells(page, code, b"pen"):
            text = self._text(page, code)
            if "location" in text or "open" in text:
                self._script_bytes += len(text)
                if self._script_bytes > MOST_SCRIPT_BYTES:
                    raise UnsureError
                self._note("", "script", text)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def _is_label(self, page: bytes) -> bint:
        """Whether the last attribute may say that its link is an action."""
        name: Span = self._name
        # The commonest other attribute is "class".
        if page[name.start] | 32 == ord("c"):
            return False
        if (
            _is_named(page, name, b"title")
            or _is_named(page, name, b"alt")
            or _is_named(page, name, b"aria-label")
            or _is_named(page, name, b"value")
        ):
            return self._judge(page, self._value, True, 0) == SUSPECT
        return _is_named(page, name, b"data-method") or _is_named(page, name, b"data-turbo-method")

    @cython.cfunc
    def _note_labels(self, page: bytes, attributes: Py_ssize_t, is_own: bint) -> None:
        if self._link_state == TANGLED or (
            not is_own and (self._has_block or self._is_drawn or self._is_large())
        ):
            raise UnsureError
        href = self._text(page, self._link)
        for name, value in self._attributes(page, attributes).items():
            if name in ("title", "alt", "aria-label", "value") or (is_own and name.endswith("-method")):
                self._note(href, name, value)

    @cython.cfunc
    @cython.exceptval(-1)
    def _is_large(self) -> bint:
        """The tree reads the labels of only a link's first nodes, and so few are well within that."""
        return self._inner_count + self._run_count > 16

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def _compare(self, page: bytes, at: Py_ssize_t, end: Py_ssize_t, node: cython.int) -> cython.int:
        """Goes on from `node`, and leaves in `_node` where it got. Skips what `labels` does not count as letters."""
        found: cython.int = ESCAPED
        while at < end:
            byte: uchar = page[at]
            at += 1
            if _is_letter(byte):
                byte |= 32
            elif byte < 128:
                if byte == ord("&"):
                    break
                continue
            elif byte in (0xC2, 0xE2, 0xEE, 0xEF, 0xF0):
                at += 1 if byte == 0xC2 else 3 if byte == 0xF0 else 2
                continue
            node = self._trie[node * 256 + byte]
            if node <= WHOLE:
                self._node = node
                found = SUSPECT if node else HARMLESS
                break
        else:
            self._node = node
            found = SUSPECT if node else NO_LETTERS
        return found

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def _judge(self, page: bytes, text: Span, in_attribute: bint, node: cython.int) -> cython.int:
        found: cython.int = self._compare(page, text.start, text.end, node)
        return found if found != ESCAPED else self._judge_escaped(page, text, in_attribute, node)

    @cython.cfunc
    @cython.exceptval(-1)
    def _judge_escaped(self, page: bytes, text: Span, in_attribute: bint, node: cython.int) -> cython.int:
        plain: bytes = self._text(page, text, in_attribute).replace("&", "").encode()
        return self._compare(plain, 0, len(plain), node)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _start_link(self, href: Span) -> cython.int:
        if not self._link_state:
            self._link_state, self._link, self._awaits_letters = IN_LINK, href, True
            self._inner_depth = self._inner_count = self._run_count = 0
            self._has_block = self._is_suspect = False
            self._is_drawn = self._foreign_depth > 0
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def _link_text(self, page: bytes, text: Span) -> cython.int:
        self._runs[self._run_count & 63] = text
        self._run_count += 1
        if self._link_state == TANGLED:
            self._tangled_text(page, text, False)
        elif self._awaits_letters:
            found: cython.int = self._judge(page, text, False, 0)
            if found:
                self._is_suspect = self._is_suspect or found == SUSPECT
                self._awaits_letters = False
        return 0

    @cython.cfunc
    def _tangled_text(self, page: bytes, text: Span, is_raw: bint) -> None:
        """A label may begin with any text, and go on in the next. In a table, that may be another than ours."""
        if is_raw and self._compare(page, text.start, text.end, 0) == ESCAPED:
            raise UnsureError
        if self._begun:
            self._judge(page, text, False, self._begun)
            self._begun = self._node
        if self._judge(page, text, False, 0) == SUSPECT:
            if self._begun:
                raise UnsureError
            self._begun = self._node
        if self._begun == WHOLE or (self._begun and self._depth):
            raise UnsureError

    @cython.cfunc
    def _tangle(self) -> None:
        if self._is_suspect:
            raise UnsureError
        self._link_state = TANGLED

    @cython.cfunc
    def _start_in_link(self, page: bytes, attributes: Py_ssize_t, slot: cython.int, is_foreign: bint) -> None:
        traits: cython.int = self._tags[slot].traits
        self._inner_count += 1
        if not (is_foreign or traits & INLINE):
            # It may close the link, which the tree then repeats around the text that follows.
            self._has_block = self._awaits_letters = True
            if self._tags[slot].kind > ANCHOR:
                self._tangle()
        is_empty: bint = (
            self._self_closing if self._foreign_depth or self._tags[slot].kind == SVG else traits & VOID
        )
        if not is_empty and self._link_state == IN_LINK:
            self._inner[self._inner_depth & 15] = self._key
            self._inner_depth += 1
            if self._inner_depth > 15:
                self._tangle()
        if page[attributes] == ord(">"):
            return
        at: Py_ssize_t = self._read_attribute(page, attributes)
        while self._name.end:
            if self._is_label(page):
                self._note_labels(page, attributes, False)
                return
            at = self._read_attribute(page, at)

    @cython.cfunc
    @cython.exceptval(-1)
    def _end_in_link(self, page: bytes) -> cython.int:
        if (
            self._key == ord("a")
            and self._tag.end - self._tag.start == 1
            and not (self._inner_depth and self._has_block)
        ):
            if self._is_suspect:
                self._note_text(page)
            self._link_state = OUTSIDE
        elif self._inner_depth and self._inner[(self._inner_depth - 1) & 15] == self._key:
            self._inner_depth -= 1
            self._awaits_letters = self._awaits_letters or self._has_block
        else:
            self._tangle()
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _holds_start(self, page: bytes) -> bint:
        """Whether the link's text, from any of its pieces on, begins with the whole start of a label."""
        first: cython.int
        for first in range(self._run_count):
            run: cython.int = first + 1
            self._judge(page, self._runs[first], False, 0)
            while self._node > WHOLE and run < self._run_count:
                self._judge(page, self._runs[run], False, self._node)
                run += 1
            if self._node == WHOLE:
                return True
        return False

    @cython.cfunc
    def _note_text(self, page: bytes) -> None:
        if self._run_count > 64:
            raise UnsureError
        if not self._holds_start(page):
            return
        if self._is_drawn:
            raise UnsureError
        texts: list[str] = []
        for run in range(self._run_count):
            if _has(page, self._runs[run], 0):
                raise UnsureError
            texts.append(self._text(page, self._runs[run], False))
        if self._has_block and len([text for text in texts if text.strip()]) > 1:
            raise UnsureError
        self._note(self._text(page, self._link), "text", "".join(texts))

    # Tables. What stands in one but outside its cells is moved before it, and so may change places.

    @cython.cfunc
    @cython.inline
    def _count_finding(self) -> None:
        if self._is_between_cells():
            if self._levels[self._depth - 1].before != self._findings:
                raise UnsureError
            self._levels[self._depth - 1].before += 1
        self._findings += 1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _innermost(self) -> cython.int:
        kind: cython.int = self._levels[self._depth - 1].kind if self._depth else PLAIN
        return kind

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _is_between_cells(self) -> bint:
        return self._innermost() == TABLE and self._levels[self._depth - 1].cell < 0

    @cython.cfunc
    def _open_level(self, kind: cython.int, slot: cython.int) -> None:
        if self._depth >= MOST_LEVELS or self._open > MOST_OPEN:
            raise UnsureError
        self._levels[self._depth] = Level(kind, slot, -1, False, -1, self._findings)
        self._depth += 1

    @cython.cfunc
    def _start_in_table(self, kind: cython.int, slot: cython.int) -> None:
        if kind == TABLE:
            if self._is_between_cells():
                self._depth -= 1
            self._open_level(kind, slot)
            return
        if not self._depth:
            return
        table = cython.address(self._levels[self._depth - 1])
        if table.kind != TABLE:
            raise UnsureError
        table.cell = slot if kind in (CELL, CAPTION) else -1
        table.row = kind >= ROW
        if kind < ROW:
            table.section = slot if kind == SECTION else -1
        elif table.section < 0:
            table.section = self._tbody

    @cython.cfunc
    def _end_in_level(self, slot: cython.int) -> None:
        kind: cython.int = self._tags[slot].kind
        level = cython.address(self._levels[self._depth - 1])
        if slot == level.slot:
            self._depth -= 1
        elif kind == TEMPLATE or (kind >= TABLE and level.kind == OBJECT):
            # Closing these from outside leaves open links behind, which the tree repeats elsewhere.
            raise UnsureError
        elif slot == level.cell:
            level.cell = -1
        elif slot == level.section:
            level.section, level.row, level.cell = -1, False, -1
        elif kind == ROW and level.row:
            level.row, level.cell = False, -1

    # SVG and MathML. No element holds raw text there, and a <title> is not the page's.

    @cython.cfunc
    @cython.exceptval(-1)
    def _start_in_foreign(self, page: bytes, kind: cython.int, traits: cython.int) -> bint:
        """Whether the element is foreign too."""
        if self._foreign_traits[self._foreign_depth - 1] & self._holds_html or kind == FONT:
            raise UnsureError
        if traits & ENDS_FOREIGN:
            self._foreign_depth = 0
            return False
        self._open_foreign(page, traits)
        return True

    @cython.cfunc
    def _open_foreign(self, page: bytes, traits: cython.int) -> None:
        if self._foreign_depth >= MOST_LEVELS or self._open > MOST_OPEN:
            raise UnsureError
        # Names are compared as bytes, and several bytes are read as the same replacement character.
        at: Py_ssize_t
        for at in range(self._tag.start, self._tag.end):
            if not 0 < page[at] < 128:
                raise UnsureError
        if not self._self_closing:
            self._foreign[self._foreign_depth] = self._tag
            self._foreign_traits[self._foreign_depth] = traits
            self._foreign_depth += 1

    @cython.cfunc
    def _end_in_foreign(self, page: bytes) -> None:
        depth: cython.int
        for depth in range(self._foreign_depth - 1, -1, -1):
            if _are_same_name(page, self._foreign[depth], self._tag):
                self._foreign_depth = depth
                return
        # It may close an HTML element around the drawing.
        raise UnsureError


# Stretches that hold no tags. Each function returns the page's length if the stretch has no end.


@cython.cfunc
def _after_comment(page: bytes, start: Py_ssize_t) -> Py_ssize_t:
    at: Py_ssize_t = _find(page, ord(">"), start)
    while at < len(page):
        if _is_at(page, at - 2, b"--") or (at - 3 >= start and _is_at(page, at - 3, b"--!")):
            return at + 1
        at = _find(page, ord(">"), at + 1)
    return at


@cython.cfunc
def _after_cdata(page: bytes, start: Py_ssize_t) -> Py_ssize_t:
    at: Py_ssize_t = _find(page, ord(">"), start)
    while at < len(page) and not _is_at(page, at - 2, b"]]"):
        at = _find(page, ord(">"), at + 1)
    return at


@cython.cfunc
def _text_end(page: bytes, at: Py_ssize_t, name: bytes) -> Py_ssize_t:
    at = _find(page, ord("<"), at)
    while at < len(page) and not (_is_at(page, at, b"</") and _is_tag(page, at + 2, name)):
        at = _find(page, ord("<"), at + 1)
    return at


@cython.cfunc
def _script_end(page: bytes, at: Py_ssize_t) -> Py_ssize_t:
    """Between "<!--" and "-->", a script may hold a whole <script> element as text."""
    size: Py_ssize_t = len(page)
    is_escaped: bint = False
    is_nested: bint = False
    while True:
        if not is_escaped:
            at = _find(page, ord("<"), at)
        if at >= size:
            return size
        if page[at] == ord("<"):
            if _is_tag(page, at + 1, b"/script"):
                if not is_nested:
                    return at
                is_nested = False
            elif not is_escaped:
                is_escaped = _is_at(page, at + 1, b"!--")
            elif _is_tag(page, at + 1, b"script"):
                is_nested = True
        elif page[at] == ord(">") and _is_at(page, at - 2, b"--"):
            is_escaped = is_nested = False
        at += 1


@cython.cfunc
def _check_prescan(page: bytes, end: Py_ssize_t) -> None:
    """A browser's first look for a charset also takes a <meta> that is only text in a script."""
    at: Py_ssize_t = _find(page, ord("<"), 0)
    while at + 1 < min(end, PRESCAN):
        if _is_at(page, at, b"<meta"):
            if _contains(page, at, min(end, 2 * PRESCAN), b"charset"):
                raise UnsureError
            return
        at = _find(page, ord("<"), at + 1)


# Bytes. A `word` is in lower case, and matches in either.


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _find_before(page: bytes, byte: uchar, at: Py_ssize_t, end: Py_ssize_t) -> Py_ssize_t:
    """The next place of `byte`, or `end`."""
    if not 0 <= at < end <= len(page):
        return end
    first: cython.p_char = page
    found = cython.cast(cython.p_char, memchr(first + at, byte, end - at))
    return found - first if found else end


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _find(page: bytes, byte: uchar, at: Py_ssize_t) -> Py_ssize_t:
    return _find_before(page, byte, at, len(page))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _has(page: bytes, span: Span, byte: uchar) -> bint:
    return _find_before(page, byte, span.start, span.end) < span.end


@cython.cfunc
@cython.inline
def _is_at(page: bytes, at: Py_ssize_t, word: bytes) -> bint:
    if at + len(word) > len(page):
        return False
    offset: Py_ssize_t = 0
    while offset < len(word) and _lower(page[at + offset]) == word[offset]:
        offset += 1
    return offset == len(word)


@cython.cfunc
@cython.inline
def _is_tag(page: bytes, at: Py_ssize_t, word: bytes) -> bint:
    return at + len(word) < len(page) and _is_at(page, at, word) and _ends_name(page[at + len(word)])


@cython.cfunc
@cython.inline
def _is_named(page: bytes, name: Span, word: bytes) -> bint:
    return name.end - name.start == len(word) and _is_at(page, name.start, word)


@cython.cfunc
def _contains(page: bytes, at: Py_ssize_t, end: Py_ssize_t, word: bytes) -> bint:
    if not word:
        return at <= end
    first: uchar = word[0]
    last: Py_ssize_t = end - len(word)
    while at <= last and not (_lower(page[at]) == first and _is_at(page, at, word)):
        at += 1
    return at <= last


@cython.cfunc
@cython.inline
@cython.exceptval(-1)
def _may_start_script(page: bytes, href: Span) -> bint:
    """Whether it may start with "javascript:", after any spaces or with a character reference."""
    first: uchar = page[href.start]
    if first | 32 == ord("j"):
        return _has(page, Span(href.start, href.start + 11), ord("&")) or page[href.start + 10] == ord(":")
    return first <= ord(" ") or first == ord("&")


@cython.cfunc
def _spells(page: bytes, code: Span, word: bytes) -> bint:
    """Its first letter is in lower case, as a script must have it."""
    at: Py_ssize_t = _find_before(page, word[0], code.start, code.end)
    while at < code.end and not _is_at(page, at, word):
        at = _find_before(page, word[0], at + 1, code.end)
    return at < code.end


@cython.cfunc
def _may_contain(page: bytes, value: Span, word: bytes) -> bint:
    """A character reference may spell any letter, and the Kelvin sign is "k" in lower case."""
    at: Py_ssize_t
    for at in range(value.start, value.end):
        if page[at] == ord("&") or page[at] > 127:
            return True
    return _contains(page, value.start, value.end, word)


@cython.cfunc
def _are_same(page: bytes, one: Span, other: Span) -> bint:
    length: Py_ssize_t = one.end - one.start
    if other.end - other.start != length or max(one.end, other.end) > len(page):
        return False
    first: cython.p_char = page
    return memcmp(first + one.start, first + other.start, length) == 0


@cython.cfunc
def _are_same_name(page: bytes, one: Span, other: Span) -> bint:
    length: Py_ssize_t = one.end - one.start
    offset: Py_ssize_t = 0
    if other.end - other.start != length:
        return False
    while offset < length and _lower(page[one.start + offset]) == _lower(page[other.start + offset]):
        offset += 1
    return offset == length


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _slot_of(key: ulonglong) -> cython.int:
    """From 0 to 1023."""
    mixed: ulonglong = key * cython.cast(ulonglong, 0x9E3779B97F4A7C15)
    return mixed >> 54


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _lower(byte: uchar) -> uchar:
    return byte + 32 if ord("A") <= byte <= ord("Z") else byte


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_letter(byte: uchar) -> bint:
    return ord("a") <= byte | 32 <= ord("z")


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_space(byte: uchar) -> bint:
    return byte in (ord(" "), ord("\n"), ord("\t"), ord("\r"), ord("\f"))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _ends_name(byte: uchar) -> bint:
    return byte in (ord(">"), ord("/")) or _is_space(byte)
