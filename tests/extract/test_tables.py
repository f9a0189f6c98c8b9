import pytest

from support.markdown import content_of, markdown_of

TABLE = "| Tea | Heat |\n| --- | --- |\n| Green | 80 |"
GRIDS = {
    "ARIA": '<div role="table"><div role="rowgroup"><div role="row"><span role="columnheader">Tea</span>'
    '<span role="columnheader">Heat</span></div></div><div role="row"><span role="cell">Green</span>'
    '<span role="cell">80</span></div></div>',
    "Javadoc": '<div class="summary-table"><div class="table-header">Tea</div>\n<div class="table-header">Heat</div>'
    '\n<div class="col-first">Green</div>\n<div class="col-last"><div class="block">80</div></div></div>',
    "styles": '<div style="display: table"><div style="display: table-row"><div>Tea</div><div>Heat</div></div>'
    '<div style="display: table-row"><div>Green</div><div>80</div></div></div>',
    "classes": '<div class="divTable"><div class="divTableBody"><div><div>Tea</div><div>Heat</div></div>'
    "<div><div>Green</div><div>80</div></div></div></div>",
    "in a layout table": "<table><tr><td><table><tr><th>Tea<th>Heat<tr><td>Green<td>80</table></table>",
    "with spacer rows": "<table><tr><th>Tea<th>Heat<tr><td colspan=2>&nbsp;<tr><td>Green<td>80</table>",
}


@pytest.mark.parametrize("name", GRIDS)
def test_a_grid_is_a_table(name):
    assert markdown_of(GRIDS[name]) == TABLE


def test_a_class_alone_does_not_make_a_table():
    assert "|" not in markdown_of(
        '<div class="table"><h2>Oak</h2><p>Seats <b>six</b> or <b>eight</b>.</p></div>'
    )


def test_a_table_in_a_cell_is_one_line():
    html = (
        "<table><tr><th>Pot<th>Sizes<tr><td>Robin<td><table><tr><td>S<td>1 l<tr><td>L<td>2 l</table></table>"
    )
    assert markdown_of(html).splitlines()[2] == "| Robin | S, 1 l; L, 2 l |"


def test_a_heading_in_the_first_row_goes_before_the_table():
    html = "<table><tr><td colspan=2><h2>Teas</h2><tr><td>Tea<td>Heat<tr><td>Green<td>80</table>"
    assert markdown_of(html) == f"## Teas\n\n{TABLE}"


def test_headings_in_headers_do_not_undo_a_table():
    assert markdown_of("<table><tr><th><h3>Tea</h3><th><h3>Heat</h3><tr><td>Green<td>80</table>") == TABLE


def test_a_table_of_code_is_blocks_under_its_headers():
    content = content_of(
        "<table><tr><th>In<th>Out<tr><td><pre>a\nb</pre><td>1<tr><td><pre>c</pre><td>2</table>"
    )
    assert content.markdown.split("\n\n") == [
        *("**In**", "```\na\nb\n```", "**Out**", "1"),
        *("**In**", "```\nc\n```", "**Out**", "2"),
    ]
    assert content.text.split() == ["In", "a", "b", "Out", "1", "c", "2"]


@pytest.mark.parametrize(
    "html",
    [
        "<table><tr><th><button>Tea</button><th><button>Heat</button><tr><td>Green<td>80</table>",
        GRIDS["ARIA"].replace("Tea", "<button>Tea</button>"),
    ],
)
def test_a_header_that_sorts_keeps_its_name(html):
    assert markdown_of(html) == TABLE


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ('<svg role="img" aria-label="Yes"><path/></svg>', "Yes"),
        ("<svg><title>Yes</title></svg>", "Yes"),
        ('<i class="fa fa-check" title="Yes"></i>', "Yes"),
        ('<i class="fa fa-check" title="Tick"></i> Yes', "Yes"),
        ('<input type="checkbox" checked disabled>', "[x]"),
        ('<input type="checkbox" name="row">', ""),
    ],
)
def test_a_cell_that_is_only_a_tick_says_so(cell, shown):
    html = f"<table><tr><th>Tea<th>Hot<tr><td>Green<td>{cell}</table>"
    assert markdown_of(html).splitlines()[2] == f"| Green | {shown} |"


def test_numbered_cells_keep_their_columns():
    rows = [{1: "a", 2: "b", 3: "c"}, {1: "x", 3: "z"}]
    cells = ["".join(f'<i role="cell" aria-colindex="{n}">{row[n]}</i>' for n in row) for row in rows]
    html = '<div role="grid">' + "".join(f'<div role="row">{row}</div>' for row in cells)
    assert markdown_of(html).splitlines()[2] == "| x |  | z |"


def test_code_with_a_break_does_not_undo_its_grid():
    html = GRIDS["Javadoc"].replace("Green", "<code>&lt;T&gt;<br>T</code>")
    assert markdown_of(html).splitlines()[2] == "| `<T> T` | 80 |"
