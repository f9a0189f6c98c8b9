"""One example, as each highlighter writes it."""

import pytest
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from support.markdown import markdown_of

CODE = "if hot:\n    pour(2)\n\nrest()"
LINES = CODE.split("\n")
NUMBERS = "7\n8\n9\n10"


def each(template, between="", blank=""):
    return between.join(template.format(n=n, line=line or blank) for n, line in enumerate(LINES, 7))


def unbreakable(html):
    return html.replace("    ", "&nbsp;" * 4)


HIGHLIGHTERS = {
    "Rouge": '<div class="language-python highlighter-rouge"><div class="highlight"><pre class="highlight"><code>'
    '<table class="rouge-table"><tbody><tr><td class="rouge-gutter gl">'
    f'<pre class="lineno">{NUMBERS}\n</pre></td><td class="rouge-code"><pre>{CODE}\n</pre></td></tr></tbody>'
    "</table></code></pre></div></div>",
    "Hexo": '<figure class="highlight python"><table><tr><td class="gutter"><pre>'
    + each('<span class="line">{n}</span><br>')
    + '</pre></td><td class="code"><pre>'
    + each('<span class="line">{line}</span><br>')
    + "</pre></td></tr></table></figure>",
    "Chroma, table": '<div class="highlight"><div class="chroma"><table class="lntable"><tr><td class="lntd">'
    '<pre class="chroma"><code>'
    + each('<span class="lnt">{n}\n</span>')
    + '</code></pre></td><td class="lntd"><pre class="chroma"><code class="language-python" data-lang="python">'
    + each('<span class="line"><span class="cl">{line}\n</span></span>')
    + "</code></pre></td></tr></table></div></div>",
    "Chroma, styles": '<pre><code class="language-python">'
    + each(
        '<span style="display:flex;"><span style="white-space:pre;user-select:none;padding:0 0.4em">{n}</span>'
        "<span>{line}\n</span></span>"
    )
    + "</code></pre>",
    "Prism": '<div class="code-toolbar"><pre class="line-numbers language-python"><code class="language-python">'
    f'{CODE}<span aria-hidden="true" class="line-numbers-rows"><span></span></span></code></pre>'
    '<div class="toolbar"><div class="toolbar-item"><span>Python</span></div><div class="toolbar-item">'
    "<button><span>Copy</span></button></div></div></div>",
    "highlight.js": '<pre><code class="hljs python"><table class="hljs-ln"><tbody>'
    + each(
        '<tr><td class="hljs-ln-line hljs-ln-numbers"><div class="hljs-ln-n" data-line-number="{n}"></div></td>'
        '<td class="hljs-ln-line hljs-ln-code">{line}</td></tr>',
        blank=" ",
    )
    + "</tbody></table></code></pre>",
    "highlight.js, list": '<pre><code class="language-python hljs"><ol class="hljs-ln">'
    + each(
        '<li><div class="hljs-ln-numbers"><div class="hljs-ln-line hljs-ln-n" data-line-number="{n}"></div></div>'
        '<div class="hljs-ln-code"><div class="hljs-ln-line">{line}</div></div></li>',
        blank=" ",
    )
    + '</ol></code><div class="hljs-button" data-title="Copy"></div></pre>',
    "VitePress": '<div class="language-python line-numbers-mode"><button title="Copy" class="copy"></button>'
    '<span class="lang">python</span><pre class="shiki vp-code"><code>'
    + each('<span class="line"><span>{line}</span></span>', "\n")
    + '</code></pre><div class="line-numbers-wrapper" aria-hidden="true">'
    + each('<span class="line-number">{n}</span><br>')
    + "</div></div>",
    "Shiki, no newlines": '<pre class="shiki" data-language="python"><code>'
    + each('<span class="line">{line}</span>')
    + "</code></pre>",
    "rehype-pretty-code": '<pre data-language="python"><code style="display: grid;">'
    + each('<span data-line="">{line}</span>', blank=" ")
    + "</code></pre>",
    "Expressive Code": '<div class="expressive-code"><figure class="frame"><figcaption class="header"></figcaption>'
    '<pre data-language="python"><code>'
    + each(
        '<div class="ec-line"><div class="gutter"><div class="ln" aria-hidden="true">{n}</div></div>'
        '<div class="code">{line}</div></div>',
        blank="\n",
    )
    + '</code></pre><div class="copy"><button title="Copy"><div></div></button></div></figure></div>',
    "Docusaurus": '<div class="language-python theme-code-block"><div class="codeBlockContent_biex">'
    '<pre class="prism-code language-python"><code class="codeBlockLines_e6Vv">'
    + each(
        '<span class="token-line"><span class="codeLineNumber_Tfdd"></span><span>{line}</span><br></span>',
        blank='<span class="token plain" style="display:inline-block"></span>',
    )
    + '</code></pre><div class="buttonGroup__atx"><button aria-label="Copy">Copy</button></div></div></div>',
    "Docusaurus, newline in a blank line": '<pre class="prism-code language-python"><code>'
    + each('<span class="token-line"><span>{line}</span><br></span>', blank="\n")
    + "</code></pre>",
    "prism-react-renderer": '<pre class="prism-code language-python">'
    + each('<div class="token-line"><span class="sc-bdVaJa">{n}</span><span>{line}</span></div>')
    + "</pre>",
    "CodeMirror 5": '<div class="CodeMirror cm-s-default" data-lang="python"><div><textarea></textarea></div>'
    '<div class="CodeMirror-scroll"><div class="CodeMirror-sizer"><div><div class="CodeMirror-lines"><div>'
    '<div class="CodeMirror-measure"><pre>xxxxxxxxxx</pre></div><div class="CodeMirror-code">'
    + each(
        '<div><div class="CodeMirror-gutter-wrapper"><div class="CodeMirror-linenumber">{n}</div></div>'
        '<pre class=" CodeMirror-line "><span>{line}</span></pre></div>',
        blank="\u200b",
    )
    + "</div></div></div></div></div></div></div>",
    "CodeMirror 6": '<div class="cm-editor"><div class="cm-scroller"><div class="cm-gutters" aria-hidden="true">'
    + each('<div class="cm-gutterElement">{n}</div>')
    + '</div><div class="cm-content" data-language="python">'
    + each('<div class="cm-line">{line}</div>', blank="<br>")
    + "</div></div></div>",
    "GitHub, README": f'<div class="highlight highlight-source-python notranslate"><pre>{CODE}</pre>'
    '<div class="zeroclipboard-container"><clipboard-copy aria-label="Copy"></clipboard-copy></div></div>',
    "GitHub, gist": '<div class="blob-wrapper data type-python"><table class="highlight js-file-line-container" '
    'data-tagsearch-lang="Python">'
    + each(
        '<tr>\n <td class="blob-num js-line-number" data-line-number="{n}"></td>\n '
        '<td class="blob-code blob-code-inner js-file-line">{line}</td>\n</tr>',
        "\n",
        blank="\n",
    )
    + "</table></div>",
    "mdBook": '<pre><pre class="playground"><div class="buttons"><button class="clip-button">Copy</button></div>'
    f'<code class="language-python hljs">{CODE}</code></pre></pre>',
    "Asciidoctor": '<div class="listingblock"><div class="content"><pre class="rouge highlight">'
    '<code data-lang="python"><table class="linenotable"><tbody><tr><td class="linenos gl">'
    f'<pre class="lineno">{NUMBERS}\n</pre></td><td class="code"><pre>{CODE}\n</pre></td></tr></tbody></table>'
    "</code></pre></div></div>",
    "MediaWiki": '<div class="mw-highlight mw-highlight-lang-python mw-content-ltr" dir="ltr"><pre>'
    + each('<span class="linenos" data-line="{n}"></span>{line}\n')
    + "</pre></div>",
    "Pandoc": '<div class="sourceCode"><pre class="sourceCode numberSource python numberLines">'
    '<code class="sourceCode python">'
    + each('<span id="cb1-{n}"><a href="#cb1-{n}" aria-hidden="true"></a>{line}</span>', "\n")
    + "</code></pre></div>",
    "MDN": '<div class="code-example"><div class="example-header"><span class="language-name">python</span>'
    f'<button>Copy</button></div><pre class="brush: python notranslate"><code>{CODE}</code></pre></div>',
    "a header of utility classes": '<pre><div class="rounded-md"><div class="flex text-xs"><span>python</span>'
    f'<button>Copy code</button></div><div class="p-4"><code class="hljs language-python">{CODE}</code></div>'
    "</div></pre>",
    "SyntaxHighlighter": '<div class="syntaxhighlighter python"><div class="toolbar"><a href="#">?</a></div>'
    '<table><tbody><tr><td class="gutter">'
    + each('<div class="line number{n}">{n}</div>')
    + '</td><td class="code"><div class="container">'
    + unbreakable(each('<div class="line number{n}"><code>{line}</code></div>', blank="&nbsp;"))
    + "</div></td></tr></tbody></table></div>",
    "Crayon": '<div class="crayon-syntax"><div class="crayon-toolbar"><span class="crayon-language">Python</span>'
    f'</div><div class="crayon-plain-wrap"><textarea readonly>{CODE}</textarea></div><div class="crayon-main">'
    '<table class="crayon-table"><tr class="crayon-row"><td class="crayon-nums"><div>'
    + each('<div class="crayon-num">{n}</div>')
    + '</div></td><td class="crayon-code"><div class="crayon-pre">'
    + unbreakable(each('<div class="crayon-line">{line}</div>', blank="&nbsp;"))
    + "</div></td></tr></table></div></div>",
    "Enlighter": f'<pre class="EnlighterJSRAW" data-enlighter-language="python">{CODE}</pre>',
    "Enlighter, drawn": '<div class="enlighter-default enlighter-l-python"><div class="enlighter-toolbar">'
    '<div class="enlighter-btn">Copy</div></div><div class="enlighter-code"><div class="enlighter">'
    + each("<div><div><span>{line}</span></div></div>")
    + f'</div><div class="enlighter-raw">{CODE}</div></div></div>'
    f'<pre class="EnlighterJSRAW enlighter-origin" data-enlighter-language="python">{CODE}</pre>',
    "WP-Syntax": f'<div class="wp_syntax"><table><tr><td class="line_numbers"><pre>{NUMBERS}\n</pre></td>'
    f'<td class="code"><pre class="python">{CODE}</pre></td></tr></table>'
    f'<p class="theCode" style="display:none;">{CODE}</p></div>',
    "Code Block Pro": '<div class="wp-block-kevinbatdorf-code-block-pro"><span role="button" '
    'class="code-block-pro-copy-button" style="display:none"><pre class="code-block-pro-copy-button-pre" '
    f'aria-hidden="true"><textarea readonly>{CODE}</textarea></pre></span><pre class="shiki" lang="python"><code>'
    + each('<span class="line">{line}</span>', "\n")
    + "</code></pre></div>",
    "GeSHi": '<pre class="python"><ol>'
    + unbreakable(each('<li class="li1"><div class="de1">{line}</div></li>', blank="&nbsp;"))
    + "</ol></pre>",
    "Prettify": '<pre class="prettyprint lang-python linenums"><ol class="linenums">'
    + each('<li class="L{n}"><code>{line}</code></li>')
    + "</ol></pre>",
    "Torchlight": '<pre><code data-lang="python" class="torchlight">'
    + unbreakable(each('<div class="line"><span class="line-number">{n}</span>{line}</div>', blank="&nbsp;"))
    + "</code></pre>",
    "Confluence": '<pre class="syntaxhighlighter-pre" data-syntaxhighlighter-params="brush: python; gutter: false">'
    f"{CODE}</pre>",
    "a row for each line": '<table class="code language-python">'
    + each("<tr><td>{n}</td><td><pre>{line}</pre></td></tr>")
    + "</table>",
    "code with breaks": f'<p><code class="language-python">{unbreakable(each("{line}", "<br>"))}</code></p>',
    "styled div": f'<div class="python" style="font-family: monospace; white-space: pre">{CODE}</div>',
}


@pytest.mark.parametrize("name", HIGHLIGHTERS)
def test_code_is_fenced_with_its_language_and_nothing_else(name):
    lines = [line.rstrip() for line in markdown_of(HIGHLIGHTERS[name]).split("\n")]
    assert lines == ["```python", *LINES, "```"]


@pytest.mark.parametrize("linenos", [False, "table", "inline"])
@pytest.mark.parametrize("noclasses", [False, True])
def test_pygments(linenos, noclasses):
    html = highlight(CODE, PythonLexer(), HtmlFormatter(linenos=linenos, noclasses=noclasses, linenostart=7))
    assert markdown_of(f'<div class="highlight-python">{html}</div>') == f"```python\n{CODE}\n```"


@pytest.mark.parametrize(
    "html",
    [
        '<pre><span class="line"><span class="number">10</span> GOTO 20</span>\n'
        '<span class="line"><span class="number">20</span> END</span></pre>',
        "<pre><div><span>10</span> GOTO 20</div><div><span>20</span> END</div></pre>",
    ],
)
def test_numbers_that_are_part_of_the_code_stay(html):
    assert markdown_of(html) == "```\n10 GOTO 20\n20 END\n```"


def test_output_that_counts_stays():
    html = "<pre><div><span>1</span></div><div><span>2</span></div><div><span>3</span></div></pre>"
    assert markdown_of(html) == "```\n1\n2\n3\n```"


@pytest.mark.parametrize(
    "html",
    [
        '<div class="verse"><div class="line">One</div><div class="line">Two</div></div>',
        '<div class="whitespace-pre-wrap">One\nTwo</div>',
        '<div class="fragment">One Two</div>',
        '<p>One <code style="white-space: pre">Two</code></p>',
    ],
)
def test_prose_is_not_fenced(html):
    markdown = markdown_of(html)
    assert "```" not in markdown and "One" in markdown and "Two" in markdown


@pytest.mark.parametrize("attributes", ['lang="en"', 'class="language-none"', 'data-lang="a`b"', ""])
def test_no_language_is_invented(attributes):
    assert markdown_of(f"<pre {attributes}>x</pre>") == "```\nx\n```"


def test_a_caption_and_a_file_name_stay():
    html = '<figure><figcaption>tea.py</figcaption><pre>x</pre><button class="copy">Copy</button></figure>'
    assert markdown_of(html) == "tea.py\n\n```\nx\n```"


def test_alternatives_in_one_pre_get_a_fence_each():
    html = '<pre><code class="language-js">a</code><code class="language-ts">b</code></pre>'
    assert markdown_of(html) == "```js\na\n```\n\n```ts\nb\n```"


def test_a_signature_is_inline_code():
    html = (
        '<dl><dt class="sig"><b>pour</b>(<em>*cups</em>)<a class="headerlink" href="#p">¶</a><dd>Pours.</dl>'
    )
    assert markdown_of(html) == "`pour(*cups)`\n\nPours."


def test_code_in_two_themes_is_written_once():
    html = '<pre class="shiki vp-code-dark">x</pre><pre class="shiki vp-code-light">x</pre>'
    assert markdown_of(html) == "```\nx\n```"
    assert markdown_of("<pre>x</pre><pre>x</pre>").count("x") == 2


@pytest.mark.parametrize("tag", ["pre", "div"])
def test_the_source_of_a_diagram_is_fenced(tag):
    assert (
        markdown_of(f'<{tag} class="mermaid">graph TD\n A-->B</{tag}>') == "```mermaid\ngraph TD\n A-->B\n```"
    )
