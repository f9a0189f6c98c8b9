"""Random broken pages and odd URLs, from a seeded `random.Random`."""

BASES = [
    "http://example.com/",
    "https://example.com/a/b/c.html",
    "https://example.com:8443/a//b/?q=/x/y",
    "http://127.0.0.1:8000/a/b/",
    "http://[::1]/a/b",
    "https://xn--bcher-kva.example/%C3%A9/a|b/c",
    "http://example.com/.git/a%2fb/c?d#e/f",
]
_STARTS = [
    *(
        "",
        "",
        "",
        "/",
        "//",
        "./",
        "../",
        "../../",
        "../" * 40,
        "?",
        "#",
        " ",
        "\\",
        "///",
        "http:",
        "https:/",
    ),
    *("http://", "https://", "http://", "https://", "HTTP://", "mailto:", "ht\ttp://", "1a:", "hx:", "a+b:"),
]
_HOSTS = [
    *(
        "example.com",
        "a-b.c_d.org",
        "EXAMPLE.com",
        "xn--a",
        "xn--bcher-kva.de",
        "a.xn--",
        "ab--c",
        "bücher.de",
    ),
    *("1.2.3.4", "1.2.3.256", "01.2.3.4", "1.2.3", "0x7f.1", "a.0x1", "a.1", "1.a", "1.2.3.4.5", "0.0.0.0"),
    *("a.", "a..b", ".a", "-", "_", "a.-", "u:p@h", "[::1]", "a%41", "x" * 70, ""),
]
_PORTS = ["", "", "", "", ":", ":0", ":80", ":443", ":080", ":8080", ":65535", ":65536", ":999999", ":8a"]
_URL_PIECES = [
    *(
        "a",
        "b.html",
        "Z9",
        "/",
        "/",
        "/",
        "//",
        ".",
        "..",
        "./",
        "../",
        "%2e",
        "%2E",
        "%2f",
        "%20",
        "%",
        "?",
        "?",
    ),
    *("#", "=", "&", "é", "中", "\u212a", "\x00", "\x7f", "\t", "\n", "\r", "\xa0"),
    *" !\"$'()*+,-:;<>@[\\]^_`{|}~",
]

_REFERENCES = [
    *(
        "&amp;",
        "&amp",
        "&amp=",
        "&ampx",
        "&copy",
        "&copy;",
        "&notit;",
        "&notin;",
        "&nosuch;",
        "&lt",
        "&",
        "&;",
    ),
    *(
        "&#35;",
        "&#x2f",
        "&#0;",
        "&#128;",
        "&#x81;",
        "&#xD800;",
        "&#99999999999;",
        "&#00000000065",
        "&#",
        "&#x",
    ),
    *("&#13;", "&#1;", "&#xFFFF;", "&NotEqualTilde;", "&frac12", "&frac12x", "&AMP", "\r\n", "\r", "\0", "é"),
]
_ELEMENTS = {
    "text": "a a p b i div span li br img font form h1 button nobr body html head noscript my-tag blockquote",
    "table": "a a a table table tr td td th tbody thead tfoot caption col colgroup b div p form object template",
    "raw": "a title script script style textarea xmp iframe noembed noframes noscript head",
    "foreign": "a a svg svg svg math g g path title desc foreignObject mi annotation-xml style script p div span b",
    "outline": "a meta meta link link base area frame iframe title template head body",
    "select": "a select option optgroup input textarea button hr object marquee applet table td template",
    "label": "a a a a span i b img img div p li svg path button object embed blockquote",
    "rare": "a frameset frame plaintext selectedcontent option select image isindex",
}
_SCRAPS = [
    *(
        "<!--",
        "-->",
        "--!>",
        "<!-->",
        "<!--->",
        "<!---",
        "--",
        "<![CDATA[",
        "]]>",
        "<![cdata[",
        "<?",
        "?>",
        "<!",
    ),
    *(
        "<",
        ">",
        "</",
        "</>",
        "</ ",
        "<1",
        '"',
        "'",
        "=",
        "/",
        " ",
        "\n",
        "\0",
        "text",
        "é",
        "<!doctype html>",
    ),
    *("<script", "</script", "<script>", "</script >", "</title", "</SCRIPT/>", "<a href=", "<a\0 href=x>"),
]
_ATTRIBUTES = {
    "a": [
        'rel="nofollow"',
        "rel=NoFollow",
        "rel='no&#102;ollow'",
        "rel=link",
        "href",
        "rel",
        "rel=x",
        "id=x",
        "title=Other",
        "title='Log out'",
        "ARIA-LABEL=L&ouml;schen",
        "data-method=delete",
    ],
    "area": ["rel=nofollow", "alt=x", "alt=Logout"],
    "img": ["alt='Sign out'", "alt=x", "longdesc=about.html", "longdesc='A cat'"],
    "i": ["title=Delete", "class=x"],
    "blockquote": ["cite=/source", "cite=Ada"],
    "object": ["data=a.pdf", "data=a.svg", "type=text/html"],
    "embed": ["src=b.html", "src=b.swf"],
    "iframe": ["longdesc=/d", "id=x", "id=y", "srcdoc='<a href=in>'"],
    "link": [
        "rel=canonical",
        "rel=stylesheet",
        "rel='alternate stylesheet'",
        "rel=Help",
        "rel=shortlink",
        "rel=next",
        "rel='PREV nofollow'",
        "rel=n&#101;xt",
        "rel=alternate type=application/rss+xml",
    ],
    "meta": [
        *(
            "name=robots content=nofollow",
            "name=' Skitter ' content=none",
            "name=robots content=index,follow",
        ),
        *("name=s\u212aitter content=nofollow", "http-equiv=Refresh content='0; url=r'", "name", "name=x"),
        *("charset=utf-8", "charset=KOI8-R", "charset=gbk", "charset=utf-16", "charset=cp932", "charset"),
        *("charset=iso-2022-kr", "charset=x-user-defined", "charset=' latin1'", "ch&#97;rset=big5"),
        *("http-equiv=content-type content='text/html; charset=sjis'", "http-equiv=Content-Type"),
        *(
            "content='text/html;charset=iso-8859-1'",
            "content='charset=\"euc-kr\"'",
            "content='ch&#97;rset=gbk'",
        ),
    ],
    "template": ["shadowrootmode=open", "id=t", "id=u", "id=v"],
    "font": ["color=red"],
    "input": ["type=hidden"],
    "annotation-xml": ["encoding=text/html"],
}
_ANY_ATTRIBUTE = ["x", "x=y", "x='>'", 'x="<a href=no>"', "=", "x=", "x = y", "/", "'", "x=y/", "é=\0"]
_ANY_ATTRIBUTE += ["onclick=\"location='/go'\"", "onclick=open(this.href)", "xlink:href=x"]
_LABELS = [
    *(
        "Log out",
        "Log",
        " out",
        "L",
        "Delete",
        "delete()",
        "&nbsp;Sign&#32;out",
        "→ Выйти",
        "退出",
        " ",
        "(ada)",
    ),
    *("D&eacute;connexion", "Add to cart", "How to ", "location='/to'"),
]


def odd_url(chance):
    start = chance.choice(_STARTS)
    if start.endswith("//"):
        start += chance.choice(_HOSTS) + chance.choice(_PORTS) + chance.choice(["/", "/", ""])
    return start + "".join(chance.choices(_URL_PIECES, k=chance.randrange(5)))


def broken_page(chance):
    names = " ".join(
        chance.choices(list(_ELEMENTS.values()), [4, 6, 4, 6, 4, 3, 8, 1], k=chance.randint(1, 2))
    ).split()
    scraps, tidiness = chance.choice([0, 0.05, 0.3]), chance.choice([0.3, 0.9])
    parts, unclosed = [chance.choice(["<!doctype html>", "<html>", "<p>", " <!-- x --><html><head>"])], []
    wordiness = chance.choice([0, 0.1, 0.5])
    for _ in range(chance.randint(1, chance.choice([8, 40]))):
        if chance.random() < scraps:
            parts.append(chance.choice(chance.choice([_SCRAPS, _SCRAPS, _REFERENCES])))
        elif chance.random() < 0.35:
            name = unclosed.pop() if unclosed and chance.random() < tidiness else chance.choice(names)
            parts.append(f"</{name}{chance.choice(['', '', '', ' ', '/', ' x=y'])}>")
        else:
            unclosed.append(chance.choice(names))
            parts.append(_start_tag(chance, unclosed[-1]) + chance.choice(["", "", f"t{len(parts)}"]))
            if chance.random() < wordiness:
                parts.append(chance.choice(_LABELS))
            if unclosed[-1] == "a" and chance.random() < tidiness / 2:
                parts.append(f"</{unclosed.pop()}>")
    page = "".join(parts)
    return page if chance.random() < 0.9 else page[: chance.randrange(len(page))]


def _start_tag(chance, name):
    attributes = chance.choices(_ATTRIBUTES.get(name, [""]), k=chance.randrange(3))
    if name in ("a", "area", "link", "base", "frame", "iframe"):
        for _ in range(chance.choice([1, 1, 1, 2])):
            url, quote = f"u{chance.randrange(60)}", chance.choice(['"', '"', "'", ""])
            if chance.random() < 0.2:
                url = chance.choice([url + "?", url, odd_url(chance)]) + "".join(
                    chance.choices(_REFERENCES, k=2)
                )
            key = "src" if "frame" in name else chance.choice(["href", "HREF"])
            attributes.append(f"{key}{chance.choice(['=', '=', ' = '])}{quote}{url}{quote}")
    if chance.random() < 0.1:
        attributes.append(chance.choice(_ANY_ATTRIBUTE))
    chance.shuffle(attributes)
    space = chance.choice("      \n\t\f\r/")
    written = space.join([name.upper() if chance.random() < 0.1 else name, *attributes])
    return f"<{written}{chance.choice(['', '', '', '', ' /'])}>"
