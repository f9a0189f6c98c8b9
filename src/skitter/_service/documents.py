"""A page as the protocol's document. This runs in a parser process."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from skitter._extract.charsets import decode_text
from skitter._extract.head import read_head
from skitter._extract.html import HTML, tree_of
from skitter._extract.page import Page
from skitter._model.editions import edition_for
from skitter._model.text import storable
from skitter._policy.robots import directives
from skitter._service import page_metadata
from skitter._service.actions import browser_fields
from skitter._service.fields import AttributeSelector
from skitter._service.page_content import Extraction, Shaped, attributes_of, images_of, shape
from skitter._service.tracking import Tracker, Version
from skitter._service.work import Workspace

if TYPE_CHECKING:
    from turbohtml import Document

_NOINDEX = "The page is marked noindex."
_NOTHING_KEPT = "Nothing on the page matches includeTags."
_SCRIPT_BUILT = "The page looks built by scripts. Set waitFor to run them in a browser."
_NEARLY_EMPTY = 80
_NO_TEXT = "The file holds no text. It may be a scan."
_NOT_COMPARED = "The page answered with an error, and was not compared with its last version."


class Found(NamedTuple):
    """What the parser knows of a page, beyond what `Page` holds."""

    source: str | None = None
    links: Sequence[str] = ()
    is_script_built: bool = False
    # Whether `page.markdown` has been extracted already.
    has_content: bool = False
    # The name that robots tags are matched on, if noindex is to be warned of.
    agent: str | None = None


@dataclass(frozen=True)
class DocumentWriter:
    """The parse function of a job or a scrape."""

    formats: frozenset[str] = frozenset()
    extraction: Extraction = field(default_factory=Extraction)
    selectors: tuple[AttributeSelector, ...] = ()
    # Seeds as they were typed.
    spellings: Mapping[str, str] = field(default_factory=dict)
    tracker: Tracker | None = None
    # Set if pages may be rendered.
    workspace: Workspace | None = None

    def __call__(self, page: Page, found: Found = Found()) -> dict[str, Any]:  # noqa: B008
        source, warnings, headers = found.source or page.url, list[str](), page.headers
        content_type = headers.get("content-type", page.content_type)
        metadata = page_metadata.of_response(
            self.spellings.get(source, source), page.url, page.status, content_type
        )
        robots = [headers.get("x-robots-tag", "")]
        if page.content_type == HTML:
            tree = tree_of(page.body or b"", page.charset)[0]
            robots += _robots_tags(tree, found.agent) if found.agent else []
            fields, controls = self._of_html(page, tree, found.has_content, metadata, warnings)
        else:
            fields, controls = self._of_file(page, metadata, warnings), []
        if found.agent and "noindex" in directives(robots, found.agent):
            warnings.append(_NOINDEX)
        if found.is_script_built and len(fields.get("markdown", "")) < _NEARLY_EMPTY:
            warnings.append(_SCRIPT_BUILT)
        fields["links"] = found.links
        if self.tracker:
            fields["changeTracking"] = self._track(self.tracker, page, source, fields["markdown"], controls)
            warnings += [_NOT_COMPARED] * (page.status >= 400 and page.status not in (404, 410))
        document = {name: value for name, value in fields.items() if name in self.formats}
        if self.workspace:
            document |= browser_fields(page, self.workspace)
            warnings += [document.pop("warning")] if "warning" in document else []
        return document | {"metadata": metadata} | ({"warning": " ".join(warnings)} if warnings else {})

    def _of_html(
        self, page: Page, tree: Document, has_content: bool, metadata: dict[str, Any], warnings: list[str]
    ) -> tuple[dict[str, Any], list[str]]:
        how, head = self.extraction, read_head(tree, page.url)
        metadata |= page_metadata.of_html(tree, head, page.title)
        fields: dict[str, Any] = {}
        if "rawHtml" in self.formats:
            fields["rawHtml"] = page.html
        if self.selectors:
            fields["attributes"] = self._attributes(attributes_of(tree, self.selectors))
        if "images" in self.formats:
            fields["images"] = images_of(tree, head.base, how.keeps_inline_images)
        controls = self._controls(tree) if self.tracker else []
        if has_content and how == Extraction(how.whole_page) and "html" not in self.formats:
            fields["markdown"] = page.markdown
        elif not self.formats.isdisjoint(("markdown", "html", "changeTracking")):
            shaped = shape(tree, head.base, how, "html" in self.formats)
            warnings += [] if shaped else [_NOTHING_KEPT]
            fields["markdown"], fields["html"] = shaped or Shaped()
        return fields, controls

    def _of_file(self, page: Page, metadata: dict[str, Any], warnings: list[str]) -> dict[str, Any]:
        metadata |= page_metadata.of_file(page)
        if page.body and not page.markdown and page.status < 400:
            warnings.append(_NO_TEXT)
        fields = {
            "markdown": page.markdown,
            "images": [],
            "attributes": self._attributes([[]] * len(self.selectors)),
        }
        if "html" in self.formats:
            fields["html"] = "\n".join(
                f"<p>{escape(part)}</p>" for part in page.text.split("\n\n") if part.strip()
            )
        is_text = page.content_type.startswith("text/") or page.content_type.endswith(
            ("json", "/xml", "+xml")
        )
        if "rawHtml" in self.formats and is_text:
            fields["rawHtml"] = decode_text(page.body or b"", page.charset)
        elif "rawHtml" in self.formats:
            warnings.append(f"There is no rawHtml, since the file is {page.content_type}.")
        return fields

    def _attributes(self, values: list[list[str]]) -> list[dict[str, Any]]:
        pairs = zip(self.selectors, values, strict=True)
        return [
            {"selector": each.selector, "attribute": each.attribute, "values": own} for each, own in pairs
        ]

    def _controls(self, tree: Document) -> list[str]:
        """A caller who picks parts of a page does not want to hear of the buttons in the rest."""
        from skitter._extract.controls import read_controls

        is_narrowed = self.extraction.keep or self.extraction.drop
        return [] if is_narrowed else [storable(label) for label in read_controls(tree)]

    def _track(
        self, tracker: Tracker, page: Page, source: str, markdown: str, controls: list[str]
    ) -> dict[str, Any]:
        from xxhash import xxh3_128_digest

        is_html, body = page.content_type == HTML, page.body or b""
        title = "" if self.extraction.keep else page.title or ""
        kept = body if is_html else xxh3_128_digest(body)
        version = Version(
            title, markdown, controls, is_html, edition_for(page.content_type), kept, page.charset
        )
        return tracker.track(source, page.status, version, partial(self._reread, page.url))

    def _reread(self, url: str, old: Version) -> Version:
        if not old.is_html:
            return old
        tree = tree_of(old.body, old.charset)[0]
        base, controls = read_head(tree, url).base, self._controls(tree)
        shaped = shape(tree, base, self.extraction, wants_html=False) or Shaped()
        return replace(old, markdown=shaped.markdown, controls=controls)


def _robots_tags(tree: Document, agent: str) -> list[str]:
    tags = [
        meta
        for meta in tree.iter_elements("meta")
        if (meta.attr("name") or "").strip().lower() in ("robots", agent)
    ]
    return [meta.attr("content") or "" for meta in tags]
