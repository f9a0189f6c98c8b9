"""Words of URLs, class names and schema.org types, grouped by meaning.

The training pages are few, and nearly all in English. What the model learns of a group holds for all of its words.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Za-z]+")


def _by_word(**groups: str) -> dict[str, str]:
    return {word: group for group, words in groups.items() for word in words.split()}


URL_GROUPS = _by_word(
    article="""
        article articles artikel articulo articolo artigo blog blogs post posts news story stories insights magazine
        actualites nachrichten noticia noticias notizie nieuws novosti xinwen новости статьи
    """,
    documentation="""
        doc docs documentation manual manuals reference api apidocs handbook userguide developer developers man wiki
        stable latest book kb dokumentation documentacion documentazione handbuch manuel wendang
    """,
    forum="""
        forum forums thread threads showthread viewtopic viewthread topic questions question discussion discussions
        showtopic discuss discourse community comments t bbs foro foros foren thema sujet tema tieba форум
    """,
    product="""
        product item itm pdp dp ip p sku goods produkt produit producto produto prodotto tovar товар
    """,
    products="products produkte produits productos produtos prodotti producten",
    listing="""
        category categories cat c collection collections tag tags topics browse search archive section sections
        catalog catalogue list kategorie kategori categorie categoria categorias katalog catalogo каталог
    """,
    shop="shop store boutique tienda loja negozio winkel sklep",
    other="""
        about contact service services solutions features pricing plans privacy terms legal careers team login
        register signup account cart checkout impressum datenschutz kontakt leistungen contacto contato contatti
        servicios servicos servizi nosotros propos diensten uslugi
    """,
)
CLASS_GROUPS = _by_word(
    article="article blog entry story byline author prose single",
    documentation="docs doc documentation toc headerlink admonition highlight hljs language api anchor permalink",
    forum="""
        forum forums thread topic reply replies answer answers vote votes signature postbit posts bb discussion
        reputation username poster member
    """,
    product="pdp sku variant variants quantity qty stock gallery zoom specs specifications",
    listing="plp facet facets filter filters sort sorting results pagination pager archive collection listing",
    shop="product products price cart basket",
    other="hero cta testimonial testimonials features feature pricing faq benefits services service logos",
)
SCHEMA_GROUPS = _by_word(
    article="Article NewsArticle BlogPosting ReportageNewsArticle OpinionNewsArticle ScholarlyArticle Recipe Report",
    documentation="TechArticle APIReference",
    forum="DiscussionForumPosting QAPage SocialMediaPosting",
    product="Product ProductGroup IndividualProduct Vehicle Car",
    listing="CollectionPage SearchResultsPage ItemList OfferCatalog",
    other="Service AboutPage ContactPage ProfessionalService LocalBusiness",
)


def words_in(text: str) -> list[str]:
    """In lower case. Splits camelCase, and drops figures."""
    return [word.lower() for word in _WORD.findall(text)]


def groups_of(words: Iterable[str], groups: dict[str, str]) -> list[str]:
    return [groups[word] for word in words if word in groups]
