"""A response's content, by the built-in extractor or by a plugin, with only the fields that somebody reads."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from skitter._extract.html import HTML, content_of
from skitter._extract.scraping import loaded
from skitter._model.editions import PLUGIN, edition_for
from skitter._model.extraction import Link, Source
from skitter._model.fields import OPTIONAL_CONTENT_FIELDS
from skitter._model.packing import pack
from skitter._model.reasons import PageError, Reason
from skitter._model.records import Content, Document, Job
from skitter._model.text import storable
from skitter._settings.settings import Settings

if TYPE_CHECKING:
    from turbohtml import Document as Tree


class ContentReader:
    def __init__(self, settings: Settings, fields: Collection[str]) -> None:
        from skitter._extract.extractors import Extractors

        self._settings = settings
        self._optional = OPTIONAL_CONTENT_FIELDS.intersection(fields)
        self._keeps_text = "text" in fields or not settings.bodies
        self._extractors = Extractors({kind: loaded(f) for kind, f in settings.extractor.items()})
        self.has_html_plugin = self._extractors.find_plugin(HTML) is not None

    def of_tree(self, job: Job, tree: Tree, page_type: str | None) -> Content:
        """Consumes the tree."""
        headline = self.headline(tree, job.url)
        content = content_of(
            tree,
            job.url,
            whole_page=self._settings.whole_page,
            metadata="metadata" in self._optional,
            # A first visit leaves the controls to be read from the stored body, if a refresh needs them.
            controls=job.revisit or not self._settings.bodies,
            text=self._keeps_text,
        )
        content.headline, content.page_type = headline, page_type
        return content

    def packed(self, content: Content, media_type: str) -> bytes:
        # A reader can make an HTML page's text from its body, unless a plugin wrote it.
        can_be_remade = media_type == HTML and not self.has_html_plugin
        if (can_be_remade and not self._keeps_text) or content.text == content.markdown:
            content.text = None
        return pack(content)

    def by_extractor(self, job: Job, body: bytes, document: Document) -> tuple[Content, list[Link]]:
        extractor = self._extractors.find(document.content_type)
        if extractor is None:
            raise PageError(Reason.UNSUPPORTED, document.content_type)
        found = self._extractors.run(
            extractor, Source(job.url, document.content_type, body, document.charset)
        )
        title, description, language = (
            t and storable(t) for t in (found.title, found.description, found.language)
        )
        document.title = title or document.title
        markdown = storable(found.markdown)
        text = markdown if found.text is None else storable(found.text)
        content = Content(markdown, description, language, None, text, dict(found.metadata))
        is_plugin = self._extractors.find_plugin(document.content_type) is not None
        content.edition = PLUGIN if is_plugin else edition_for(document.content_type)
        return content, list(found.links)

    def headline(self, tree: Tree, url: str) -> str | None:
        if "headline" not in self._optional:
            return None
        from skitter._extract.headline import headline_of

        return headline_of(tree, url) or ""
