"""What a site puts round each page, in the ways that sites mark it up."""

LINKS = "".join(
    f'<li><a href="/#{n}">Menu</a><a href="https://s{n}.example/">Friend</a></li>' for n in range(12)
)
SEARCH = '<form action="/search"><input name="q"><button>Search</button></form>'
SMALL_PRINT = (
    "<p>Tea and Pots Ltd, 12 Leaf Street, Kettleton. We ship on weekdays, all rights reserved.</p>" * 3
)
_TOP, _BOTTOM = f"<h1>Shop</h1><ul>{LINKS}</ul>{SEARCH}", f"{SMALL_PRINT}<ul>{LINKS}</ul>"
TEMPLATES = {
    "main": f"<header>{_TOP}</header><main>{{}}</main><footer>{_BOTTOM}</footer>",
    "landmarks": f"<HEADER>{_TOP}</HEADER>{{}}<footer>{_BOTTOM * 6}</footer>",
    "classes": f'<div id="header"><div>{_TOP}</div></div>{{}}<div class="site-footer">{_BOTTOM}</div>',
    "plain": f"<div>{_TOP}</div>{{}}<div>{_BOTTOM}</div>",
}


def in_template(template, content):
    head = "<title>Shop</title><script>var errors = ['not found'];</script>"
    return (
        f"<!DOCTYPE html><html><head>{head}</head><body>{TEMPLATES[template].format(content)}</body></html>"
    )
