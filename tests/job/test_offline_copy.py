"""llms.txt, --links, --save-files, and the words that describe a picture."""

import gzip
import hmac
import io
import re
from pathlib import Path
from urllib.parse import unquote

import pytest
from PIL import Image

import skitter as library
from skitter._io.outputs.file_names import file_path
from support.command import rows, skitter
from support.crawls import QUICK, STATE
from support.killing import kill_repeatedly
from support.web import Reply, redirect


def crawl(web, **settings):
    return library.crawl(web.url, **QUICK | settings).run()


def page(web, path, body, title=None, head="", wait=0.0):
    text = f"<!doctype html><title>{title or path}</title>{head}<main><p>Words about {path} here. {body}</p></main>"
    web.replies(path, Reply(200, {"Content-Type": "text/html"}, text, wait))


def links(*paths):
    return " and ".join(f'<a href="{path}">to {path}</a>' for path in paths)


def png():
    Image.new("RGB", (3, 2)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def named(folder, name):
    [path] = Path(folder).rglob(name)
    return path


def targets(path):
    """A file's links. No local one may dangle."""
    found = re.findall(r"]\(([^)]+)\)", path.read_text())
    assert all("://" in url or (path.parent / unquote(url.partition("#")[0])).is_file() for url in found)
    return found


def test_llms_txt_has_the_sites_order_and_sections(web):
    about = '<meta name="description" content="All about\n# tea">'
    page(web, "/", links("/z/", "/a/2", "/a/1", "/copy"), "Home | Tea", about)
    page(web, "/z/", links("/z/b", "/z/a"), "Brewing | Tea", wait=0.2)
    page(web, "/z/b", "", "B](http://x/) *b* | Tea")
    for path in ("/z/a", "/a/1", "/a/2", "/y", "/x"):
        page(web, path, "", f"Page {path} | Tea")
    web.handlers["/copy"] = web.handlers["/a/1"]
    listed = "".join(f"<url><loc>{web.url}{name}</loc></url>" for name in "yx")
    web.file("/sitemap.xml", f"<urlset>{listed}</urlset>", "application/xml")
    crawl(web, output=["llms.txt", "llms-full.txt"], links="none")
    text = Path("llms.txt").read_text()
    assert text.replace(web.url, "/") == (
        "# Tea\n\n> All about # tea\n\n"
        "## Pages\n\n- [Home](/): All about # tea\n- [Page /y](/y)\n- [Page /x](/x)\n\n"
        "## Brewing\n\n- [Brewing](/z/)\n- [B)(http://x/) \\*b\\*](/z/b)\n- [Page /z/a](/z/a)\n\n"
        "## A\n\n- [Page /a/2](/a/2)\n- [Page /a/1](/a/1)\n"
    )
    full = Path("llms-full.txt").read_text()
    assert re.findall("Source: (.*)", full) == re.findall(r"]\((.*?)\)", text)
    assert "to /z/b and to /z/a" in full
    assert skitter("export", "pages", "-f", "llms").stdout == text
    page(web, "/x", "new", "Renamed | Tea")
    library.refresh(output="llms.txt", **QUICK).run()
    assert Path("llms.txt").read_text() == text.replace("Page /x", "Renamed")


def test_a_site_without_folders_has_its_chapters_as_sections(web):
    page(web, "/", links("/b", "/a"))
    page(web, "/b", links("/b2", "/a1", "/b1"))
    page(web, "/a", links("/a1", "/a2"))
    for path in ("/a1", "/a2", "/b1", "/b2"):
        page(web, path, links(path[:2]))
    crawl(web, output="llms.txt")
    names = re.findall(r"(?m)^(?:## |- \[)([^]\n]+)", Path("llms.txt").read_text())
    assert " ".join(names) == "Pages / /b /b /b2 /b1 /a /a /a1 /a2"


def test_links_none_changes_only_what_is_written(web):
    page(web, "/", links("/a") + " <code>[c](http://x/)</code>")
    page(web, "/a", "")
    outputs = ["p.jsonl", "c.jsonl?rows=chunks", "site/?sync=true"]
    plain, linked = "to /a `[c](http://x/)`", f"[to /a]({web.url}a)"
    for option, expected in (("keep", linked), ("none", plain), ("keep", linked)):
        pages = list(library.crawl(web.url, output=outputs, links=option, **QUICK))
        texts = [path.read_text() for path in (Path("p.jsonl"), Path("c.jsonl"), named("site", "index.md"))]
        assert all(expected in text for text in (*texts, pages[0].markdown))
    assert plain in skitter("get", web.url, "--links", "none").stdout
    assert plain in rows(skitter("export", "chunks", "--links", "none"))[0]["text"]
    with library.open(STATE) as stored:
        assert plain in next(stored.pages(links="none")).markdown
        assert plain in next(stored.chunks(links="none"))["text"]


def test_local_links_follow_pages_that_come_and_go(web):
    body = links("/old#part", "/d/%62?utm_source=x", "/late", "/n.txt") + '<img src="/i.png" alt="A cup">'
    page(web, "/", body)
    web.replies("/old", redirect("/d/a"))
    page(web, "/d/a", links("/"))
    for path in ("/d/b", "/d/%62?utm_source=x"):
        page(web, path, "")
    web.file("/n.txt", "notes", "text/plain")
    web.file("/i.png", png(), "image/png")
    options = {"output": "site/?sync=true", "links": "local", "save_files": "files"}
    crawl(web, media=True, **options)
    home = named("site", "index.md")
    first, second, late, notes, image = targets(home)
    assert (first, second[:3], late) == ("d/a.md#part", "d/b", f"{web.url}late")
    assert (home.parent / notes).read_text() == "notes" and (home.parent / image).read_bytes() == png()
    assert targets(named("site", "a.md")) == ["../index.md"]
    web.replies("/d/a", Reply(410))
    page(web, "/late", "")
    library.refresh(**QUICK | options).run()
    assert targets(home) == [f"{web.url}old#part", second, "late.md", notes, image]
    page(web, "/", f"{body} Edited.")
    library.refresh(output="site/?sync=true", **QUICK).run()
    skitter("export", "pages", "-o", "site/")
    crawl(web, output="p.jsonl")
    assert "Edited" in home.read_text() and targets(home)[1:] == [second, "late.md", notes, image]
    library.refresh(output="site/?sync=true", links="keep", **QUICK).run()
    assert all(url.startswith(web.url) for url in targets(home))


def test_kills_leave_the_same_folders_as_one_export(web):
    page(web, "/", links(*(f"/p{n}" for n in range(30))))
    for n in range(30):
        page(web, f"/p{n}", links(f"/p{(n + 1) % 30}", f"/f{n}.txt"), wait=0.02)
        web.file(f"/f{n}.txt", f"file {n}", "text/plain")
    words = ["crawl", web.url, "--delay", "0", "--links", "local", "-o", "a/site/", "--save-files", "a/files"]
    kill_repeatedly(words, lambda: len([*Path("a").rglob("*.txt")]), 30, 2, seed=1)
    skitter(*words)
    skitter("export", "pages", "--links", "local", "-o", "b/site/", "--save-files", "b/files")
    a, b = ({p.relative_to(d): p.read_bytes() for p in Path(d).rglob("[!.]*") if p.is_file()} for d in "ab")
    assert a == b and len(a) == 91
    assert not any("://" in url for path in Path("a").rglob("*.md") for url in targets(path))


def test_a_refresh_updates_saved_files_but_not_the_users(web, caplog):
    page(web, "/", links("/a.txt", "/b.txt", "/c.json", "/d.txt"))
    for name in "abd":
        web.file(f"/{name}.txt", name.encode() + b" caf\xe9\r\n", "text/plain; charset=latin-1")
    web.file("/c.json", '{"a": 1}', "application/json")
    crawl(web, save_files="files")
    assert named("files", "a.txt").read_bytes() == b"a caf\xe9\r\n"
    named("files", "b.txt").write_text("mine")
    untouched = named("files", "d.txt").stat().st_ino
    for name in "ab":
        web.file(f"/{name}.txt", f"new {name}", "text/plain")
    web.file("/c.json", '{"a":   1}', "application/json")
    library.refresh(save_files="files", **QUICK).run()
    assert [named("files", name).read_text() for name in ("a.txt", "b.txt")] == ["new a", "mine"]
    assert named("files", "c.json").read_text() == '{"a":   1}'
    assert named("files", "d.txt").stat().st_ino == untouched
    assert "b.txt is not saved" in caplog.text


def test_files_that_cannot_be_read_are_saved_too(web):
    files = {"a.7z": b"7z\xbc\xaf\x27\x1c\0\1\2", "b.pdf": b"%PDF-1.4 cut", "c.gz": gzip.compress(b"c")}
    page(web, "/", links(*files, "/s.css"))
    for name, body in files.items():
        web.file(f"/{name}", body, "application/octet-stream")
    web.file("/s.css", "a {}", "text/css")
    crawl(web)
    assert "again with --save-files" in skitter("export", "pages", "--save-files", "files").stderr
    crawl(web, save_files="files", output="llms.txt")
    assert {name: named("files", name).read_bytes() for name in files} == files
    assert Path("llms.txt").read_text().count("- [") == 1
    assert list(library.refresh(**QUICK)) == []


def test_unreadable_files_can_be_left_out(web):
    page(web, "/", links("/a.7z"))
    web.file("/a.7z", b"7z\xbc\xaf\x27\x1c\0\1\2", "application/x-7z-compressed")
    for own in ({"unreadable": False}, {}):
        crawl(web, save_files="files", **own)
        assert not [*Path("files").rglob("*.7z")]


def test_llms_txt_with_no_page_has_its_title(web, caplog):
    page(web, "/", "")
    crawl(web, keep="nothing", output="p.jsonl")
    with library.open(STATE) as stored:
        assert stored.export("pages", ["llms.txt", "llms-full.txt"]) == 0
    assert Path("llms.txt").read_text() == Path("llms-full.txt").read_text() == f"# {web.url[7:-1]}\n"
    assert "no page to list" in caplog.text


def test_links_none_is_remembered(web):
    page(web, "/", links("/a"))
    crawl(web, output="p.jsonl", links="none")
    crawl(web, output="p.jsonl")
    assert rows("p.jsonl")[0]["markdown"].strip().endswith("to /a")


def test_local_fragments_lead_to_headings(web):
    page(web, "/", links("/a#s1", "/a#%C3%A9", "/a#s3", "/a#note", "/a#old-s3", "/a#none"))
    headings = {"s1": "4.1. <code>if</code> Statements", "é": "Café?", "s3": "Café"}
    sections = "".join(
        f'<div id="old-{name}"></div><h2 id="{name}">{text}</h2><p id=note>Some more words.'
        for name, text in headings.items()
    )
    page(web, "/a", sections, head="<meta charset=utf-8>")
    crawl(web, output="site/", links="local")
    fragments = [unquote(url).removeprefix("a.md#") for url in targets(named("site", "index.md"))]
    assert fragments == ["41-if-statements", "café", "café-1", "41-if-statements", "café-1", "none"]


def test_a_markdown_document_gets_local_links_of_every_kind(web):
    page(web, "/", links("/d/r.md"))
    web.file(
        "/d/r.md", '# R\n\n[a][1] [b][2] [c](#r)\n\n[1]: /\n[2]: <gone> "G"\n[^n]: Note\n', "text/markdown"
    )
    crawl(web, output="site/", links="local", save_files="files")
    assert targets(named("site", "index.md")) == ["d/r.md.md"]
    expected = f'[c](#r)\n\n[1]: ../index.md\n[2]: <{web.url}d/gone> "G"\n[^n]: Note\n'
    assert named("site", "r.md.md").read_text().endswith(expected)


def test_file_names_are_safe_and_distinct():
    paths = [
        "a.pdf",
        "A.pdf",
        "a.PDF",
        "a",
        "a.pdf/b.pdf",
        "a.pdf?x",
        "con.pdf",
        "%2e%2e%2fa",
        "x" * 900,
        "a.exe",
        "",
    ]
    names = [file_path(f"https://h.example/{path}", "application/pdf") for path in paths]
    assert names[0] == "h.example/a.pdf" and len({name.lower() for name in names}) == len(paths)
    for name in names:
        assert name.endswith(".pdf") and not any(other.startswith(f"{name}/") for other in names)
        assert all(len(part) < 200 and not part.startswith((".", "con.")) for part in name.split("/"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"links": "local", "output": "p.jsonl"}, "needs a folder"),
        ({"save_files": "files", "bodies": False}, "needs the bodies"),
        ({"save_files": ""}, "only to a folder"),
        ({"output": "llms.txt?rows=chunks"}, "holds pages"),
    ],
)
def test_misfits_are_refused(web, settings, message):
    with pytest.raises(library.UsageError, match=message):
        crawl(web, **settings)


def test_a_picture_gets_the_best_text_of_any_page(web, state):
    page(web, "/", '<a href="/i.png">Click here to download the image</a>' + links("/a"))
    page(web, "/a", '<a href="/i.png">i.png</a>' + links("/b"), wait=0.2)
    page(web, "/b", '<a href="/moved">Green teapot</a>')
    web.replies("/moved", redirect("/i.png"))
    web.file("/i.png", png(), "image/png")
    for _ in range(2):
        crawl(web, state=state, media=True, output=["p.jsonl", "site/?sync=true", "llms.txt"], save_files="f")
        assert named("f", "i.png").read_bytes() == png()
        assert [row["title"] for row in rows("p.jsonl") if row["url"].endswith(".png")] == ["Green teapot"]
        assert "title: Green teapot" in named("site", "i.png.md").read_text()


def test_fresh_removes_the_search_index(web):
    page(web, "/", "")
    crawl(web)
    with library.open(STATE) as stored:
        assert stored.search("words")
    assert Path(f"{STATE}-search").exists()
    crawl(web, fresh=True)
    assert not Path(f"{STATE}-search").exists()


def test_get_signs_its_webhook(web):
    page(web, "/", "")
    web.replies("/hook", Reply(204))
    skitter("get", web.url, "-o", f"{web.url}hook", "--webhook-secret", "key")
    [seen] = [seen for seen in web.log if seen.path == "/hook"]
    assert (
        seen.headers["X-Skitter-Signature"] == "sha256=" + hmac.new(b"key", seen.body, "sha256").hexdigest()
    )
