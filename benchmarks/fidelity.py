"""How many of a manual's code blocks, tables and formulas reach the Markdown whole. docs/markdown.md has the method.

python benchmarks/fidelity.py [--sample PAGES] [--seed N] [--whole-page] [--misses] [SITE ...]

The source is read by lxml, with an XPath for each generator, and the Markdown by markdown-it.
"""

import argparse
import random
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import lxml.html
import turbohtml
from markdown_it import MarkdownIt

from skitter._extract.content import read_content

SITES = Path(__file__).resolve().parents[1] / ".cache" / "sites"
TARGET = 0.98
KINDS = ("code", "languages", "tables", "formulas")
READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
DOLLARS = re.compile(r"\\.|\$\$((?:[^\\$]|\\.)+)\$\$|\$((?:[^\\$\n]|\\.)+)\$", re.S)
EDGE = "\ue000"
TEX_IN_TEXT = re.compile(r"\\\((.+?)\\\)|\\\[(.+?)\\\]|(\\begin\{(\w+\*?)\}.+?\\end\{\4\})", re.S)


def named(*names):
    return " or ".join(f"contains(concat(' ', @class, ' '), ' {name} ')" for name in names)


class Generator(NamedTuple):
    """XPaths. `furniture` is deleted from the source first, and `language` starts from a code block."""

    content: str
    furniture: str
    code: str = ".//pre[not(.//pre)]"
    language: str = "string(code/@class)"
    tables: str = ".//table"
    formula_images: str = "self::nothing"
    formula_text: str = "self::nothing"


GENERATORS = {
    "python-sympy-doc": Generator(
        content="//article",
        furniture=f"//*[{named('headerlink', 'linenos')}]",
        language="string(../../@class)",
        # The general index is one list, set in two columns.
        tables=f".//table[not({named('genindextable')})]",
        formula_images=f".//img[{named('math')}] | .//div[{named('math')}]//img",
    ),
    "libeigen3-doc": Generator(
        content=f"//div[{named('contents')}]",
        furniture=f"//*[{named('lineno', 'ttc')}]",
        code=f".//pre | .//div[{named('fragment')}]",
        # The first two lay out one signature.
        tables=f".//table[not({named('memname', 'mlabels')})]",
        formula_text=".//text()[not(ancestor::pre or ancestor::code or ancestor::div[@class='fragment'])]",
    ),
    "openjdk-17-doc": Generator(
        content="//main",
        furniture="self::nothing",
        tables=f".//table | .//div[{named('summary-table', 'details-table')}]",
    ),
    "rust-doc": Generator(
        content="//main | //body[not(.//main)]",
        furniture=f"//*[{named('line-numbers', 'notable-traits', 'test-arrow')}] | //summary[{named('hideme')}]",
        language="concat(code/@class, ' ', @class)",
        tables=f".//table | .//div[{named('item-table')}]",
    ),
    "mkdocs-doc": Generator(content="//div[@role='main']", furniture=f"//*[{named('headerlink')}]"),
}


def letters(text):
    return "".join(re.findall(r"[^\W_]+", text))


def lines(code):
    """Indentation and blank lines count. Trailing spaces do not."""
    return "\n".join(line.rstrip() for line in code.replace("\xa0", " ").split("\n")).strip("\n")


def bare_tex(tex):
    """Without what TeX ignores, and with one spelling for a formula inside a formula's text."""
    tex = re.sub(r"(?<!\\)%.*\n", "", tex)
    return re.sub(r"\s+|\\[()]|\$", "", tex).replace(r"\|", "|")


def source_code(block):
    if block.tag == "div":
        return lines("\n".join(line.text_content().strip("\n") for line in block.xpath("div[@class='line']")))
    for line_break in block.iter("br"):
        line_break.text = "\n"
    # Code has no raised text, so an exponent needs a caret.
    for raised in block.iter("sup"):
        if raised.text_content().isdecimal():
            raised.text = "^" + (raised.text or "")
    # A browser gives these lines of their own.
    for part in block.xpath(f".//div | .//*[{named('fmt-newline')}]"):
        part.text, part.tail = EDGE + (part.text or ""), EDGE + (part.tail or "")
    return lines(re.sub(f"\n?{EDGE}+\n?", "\n", block.text_content()))


def source_language(block, generator):
    match = re.search(r"(?:language|highlight)-([\w+-]+)|(?:^| )(rust)\b", block.xpath(generator.language))
    name = match and (match[1] or match[2]).lower()
    return None if name in ("default", "none", "text", "plain", "nohighlight") else name


def source_rows(table):
    if table.tag == "table":
        # Doxygen puts a table's heading in its first row.
        return [row.xpath("td | th") for row in table.xpath("(tr | */tr)[not(@class='heading')]")]
    cells = table.xpath("div")
    if table.get("class") == "item-table":
        return [row.xpath("div") for row in cells]
    width = len(table.xpath(f"div[{named('table-header')}]")) or 1
    return [cells[at : at + width] for at in range(0, len(cells), width)]


def grid(rows):
    """Empty cells are left out, since a span is written as those."""
    return tuple(filter(None, (tuple(filter(None, map(letters, row))) for row in rows)))


def in_source(html, generator):
    page = lxml.html.document_fromstring(html, parser=lxml.html.HTMLParser(encoding="utf-8", huge_tree=True))
    for part in page.xpath(f"{generator.furniture} | //script | //style"):
        part.drop_tree()
    found = {kind: Counter() for kind in (*KINDS, "tables of code")}
    for content in page.xpath(generator.content)[:1]:
        for block in content.xpath(generator.code):
            if code := source_code(block):
                found["code"][code] += 1
                if language := source_language(block, generator):
                    found["languages"][language, code] += 1
        for image in content.xpath(generator.formula_images):
            found["formulas"][image.get("class") != "math", bare_tex(image.get("alt"))] += 1
            image.text = image.get("alt")
        for text in content.xpath(generator.formula_text):
            found["formulas"].update(
                (not m[1], bare_tex(m[1] or m[2] or m[3])) for m in TEX_IN_TEXT.finditer(text)
            )
        # A browser shows these numbers, and in a cell they are written as text.
        for items in content.xpath(".//td//ol"):
            for number, item in enumerate(items.xpath("li"), int(items.get("start", 1))):
                item.text = f"{number}. {item.text or ''}"
        for table in content.xpath(generator.tables):
            cells = grid([cell.text_content() for cell in row] for row in source_rows(table))
            if any(len(row) > 1 for row in cells):
                found["tables of code" if table.xpath(generator.code) else "tables"][cells] += 1
    return found


def in_markdown(markdown):
    found = {kind: Counter() for kind in KINDS}
    rows = None
    for token in READER.parse(markdown):
        if token.type == "fence":
            found["code"][lines(token.content)] += 1
            found["languages"][token.info, lines(token.content)] += 1
        elif token.type == "table_open":
            rows = []
        elif token.type == "tr_open":
            rows.append([])
        elif token.type == "table_close":
            found["tables"][grid(rows)] += 1
            rows = None
        elif token.type == "inline":
            prose = re.sub(r"(?<![\\`])(`+)(?!`).+?(?<!`)\1(?!`)", "", token.content)
            found["formulas"].update(
                (bool(m[1]), bare_tex(m[1] or m[2])) for m in DOLLARS.finditer(prose) if m.lastindex
            )
            if rows:
                shown = [part for part in token.children if part.type in ("text", "code_inline")]
                rows[-1].append("".join(part.content for part in shown))
    return found


def judge(site, options):
    paths = sorted(path for path in (SITES / site).rglob("*.html") if path.is_file() and path.stat().st_size)
    if options.sample and options.sample < len(paths):
        paths = random.Random(options.seed).sample(paths, options.sample)
    kept, total = Counter(), Counter(pages=len(paths))
    for path in paths:
        html = path.read_bytes()
        wanted = in_source(html, GENERATORS[site])
        total.update({kind: things.total() for kind, things in wanted.items()})
        if not any(wanted.values()):
            continue
        tree = turbohtml.parse(html.decode(errors="replace"), positions=False)
        url = f"https://example.com/{path.relative_to(SITES)}"
        written = in_markdown(read_content(tree, url, whole_page=options.whole_page, text=False).markdown)
        for kind in KINDS:
            kept[kind] += (wanted[kind] & written[kind]).total()
            # A formula that is written twice is wrong too.
            if kind == "formulas":
                doubled = [tex for tex, count in wanted[kind].items() if written[kind][tex] >= 2 * count]
                kept[kind] -= sum(wanted[kind][tex] for tex in doubled)
            for miss in wanted[kind] - written[kind] if options.misses else ():
                print(f"{path.relative_to(SITES)}: {kind}: {miss!r:.200}")
    return kept, total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", metavar="SITE", default=list(GENERATORS))
    parser.add_argument("--sample", type=int, metavar="PAGES", help="read only this many pages of each site")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--whole-page", action="store_true", help="skip the choice of main content")
    parser.add_argument("--misses", action="store_true", help="print what did not come out right")
    options = parser.parse_args()
    for site in options.sites:
        if site not in GENERATORS:
            parser.error(f"unknown site {site}: choose from {', '.join(GENERATORS)}")
        if not (SITES / site).is_dir():
            parser.exit(1, f"error: {SITES / site} is missing\nhint: run scripts/fetch-sites {site}\n")
    print(f"{'site':18}{'pages':>6}" + "".join(f"{kind:>22}" for kind in KINDS) + f"{'tables of code':>16}")
    short = []
    for site in options.sites:
        kept, total = judge(site, options)
        shares = [f"{kept[k]}/{total[k]} {kept[k] / total[k]:.1%}" if total[k] else "-" for k in KINDS]
        print(f"{site:18}{total['pages']:6}{''.join(f'{s:>22}' for s in shares)}{total['tables of code']:16}")
        short += [f"{kind} of {site}" for kind in KINDS if kept[kind] < TARGET * total[kind]]
    if short:
        parser.exit(1, f"below {TARGET:.0%}: {', '.join(short)}\n")


if __name__ == "__main__":
    main()
