"""The part that each tag plays in the layout of a page."""

# Those from DIVISION on end a block.
INLINE = 0
LINK = 1
BOLD = 2
ITALIC = 3
CODE = 4
IMAGE = 5
BREAK = 6
FORMULA = 7
DIVISION = 8
SECTION = 9
RULE = 10
TABLE = 11
ROW = 12
HEADER_CELL = 13
CELL = 14
LIST = 15
ITEM = 16
DEFINITION = 17
PARAGRAPH = 18
QUOTATION = 19
PRE = 20
SUBHEADING = 21
H3 = 22
H2 = 23
H1 = 24

TAGS = {
    LINK: "a",
    BOLD: "b strong",
    ITALIC: "i em cite small",
    CODE: "code tt kbd samp var",
    IMAGE: "img",
    BREAK: "br",
    FORMULA: "math",
    DIVISION: "div center form fieldset legend address figure figcaption caption hgroup dialog noscript",
    SECTION: "body main article section header footer nav aside details thead tbody tfoot",
    RULE: "hr",
    TABLE: "table",
    ROW: "tr",
    HEADER_CELL: "th",
    CELL: "td",
    LIST: "ul ol dl menu",
    ITEM: "li",
    DEFINITION: "dt dd summary",
    PARAGRAPH: "p",
    QUOTATION: "blockquote",
    PRE: "pre",
    SUBHEADING: "h4 h5 h6",
    H3: "h3",
    H2: "h2",
    H1: "h1",
}
