import pytest
from markdown_it import MarkdownIt

from support.markdown import content_of, markdown_of

TEX = r"\frac{a_1}{b_2}"
MATHML = "<mfrac><msub><mi>a</mi><mn>1</mn></msub><msub><mi>b</mi><mn>2</mn></msub></mfrac>"
ANNOTATED = f'<semantics>{MATHML}<annotation encoding="application/x-tex">{TEX}</annotation></semantics>'
KATEX = (
    f'<span class="katex"><span class="katex-mathml"><math>{ANNOTATED}</math></span>'
    '<span class="katex-html" aria-hidden="true">b2a1</span></span>'
)
MATHJAX = '<script src="/mathjax/tex-chtml.js"></script>'
DOLLARS = "<script>MathJax = {tex: {inlineMath: [['$', '$']]}}</script>"

INLINE = {
    "KaTeX": KATEX,
    "Pandoc": rf'<span class="math inline">\({TEX}\)</span>',
    "Pandoc, for KaTeX": f'<span class="math inline">{TEX}</span>',
    "Pandoc, MathML": f'<math display="inline">{ANNOTATED}</math>',
    "Arithmatex": f'<span class="arithmatex"><span class="MathJax_Preview">{TEX}</span>'
    f'<script type="math/tex">{TEX}</script></span>',
    "MathJax 2": '<span class="MathJax_Preview"></span><span class="MathJax" id="MathJax-Element-1-Frame">'
    f'<nobr aria-hidden="true">a1b2</nobr><span class="MJX_Assistive_MathML"><math>{MATHML}</math></span></span>'
    f'<script type="math/tex" id="MathJax-Element-1">{TEX}</script>',
    "MathJax 4": f'<mjx-container class="MathJax"><mjx-math data-latex="{TEX}">a1b2</mjx-math></mjx-container>',
    "Stack Exchange": f'<span class="math-container">${TEX}$</span>',
    "GitHub": f'<math-renderer class="js-inline-math">${TEX}$</math-renderer>',
    "GitLab": f'<code class="code math js-render-math" data-math-style="inline">{TEX}</code>',
    "remark-math": f'<code class="language-math math-inline">{TEX}</code>',
    "Sphinx, image": f'<img class="math" src="/m.png" alt="{TEX}">',
    "Doxygen, image": f'<img class="formulaInl" src="form_1.png" alt="$ {TEX} $">',
    "Doxygen, dark twin": f'<img class="formulaInl light-mode-visible" src="form_1.png" alt="${TEX}$">'
    f'<img class="formulaInl dark-mode-visible" src="form_1_dark.png" alt="${TEX}$">',
    "WordPress": f'<img src="https://s0.wp.com/latex.php?latex=x" alt="{TEX}" class="latex">',
    "QuickLaTeX": f'<img src="/q.png" class="ql-img-inline-formula quicklatex-auto-format" alt="{TEX}">',
    "CodeCogs": f'<img src="https://latex.codecogs.com/svg.latex?{TEX}">',
    "Google Charts": f'<img src="https://chart.googleapis.com/chart?cht=tx&chs=20&chl={TEX}&x=1">',
    "mimeTeX": f'<img src="/cgi-bin/mimetex.cgi?{TEX}">',
    "Moodle": f'<img class="texrender" src="/m.gif" alt="{TEX}">',
    "LaTeX2HTML": f'<img src="img1.png" alt="${TEX}$">',
    "Zhihu": f'<span class="ztext-math" data-tex="{TEX}">{TEX}</span>',
    "MediaWiki, image": '<span class="mwe-math-element"><img src="/m.svg" class="mwe-math-fallback-image-inline" '
    rf'alt="{{\displaystyle {TEX}}}"></span>',
    "bare": rf"\({TEX}\)",
}
DISPLAY = {
    "KaTeX": f'<span class="katex-display">{KATEX}</span>',
    "MathJax 2": '<div class="MathJax_Display"><span class="MathJax">a1b2</span></div>'
    f'<script type="math/tex; mode=display">{TEX}</script>',
    "Sphinx": rf'<div class="math notranslate nohighlight">\[{TEX}\]</div>',
    "Sphinx, image": f'<div class="math"><p><img src="/m.png" alt="{TEX}"></p></div>',
    "Asciidoctor": rf'<div class="stemblock"><div class="content">\[{TEX}\]</div></div>',
    "Doxygen": rf'<p class="formulaDsp">\[ {TEX} \]</p>',
    "GitHub": f'<math-renderer class="js-display-math">$${TEX}$$</math-renderer>',
    "a fence of maths": f'<pre><code class="language-math">{TEX}</code></pre>',
    "LaTeXML": f'<table class="ltx_equation ltx_eqn_table"><tr><td></td><td><math display="block" alttext="{TEX}">'
    f"{MATHML}</math></td><td></td></tr></table>",
    "bare": f"<p>$${TEX}$$</p>",
    "bare, with breaks": f"<p>$$<br>{TEX}<br>$$</p>",
}


@pytest.mark.parametrize("name", INLINE)
def test_an_inline_formula_is_its_tex_once(name):
    assert markdown_of(f"<p>So {INLINE[name]} holds.</p>") == f"So ${TEX}$ holds."


@pytest.mark.parametrize("name", DISPLAY)
def test_a_displayed_formula_has_lines_of_its_own(name):
    assert markdown_of(f"<p>So</p>{DISPLAY[name]}<p>holds.</p>") == f"So\n\n$$\n{TEX}\n$$\n\nholds."


@pytest.mark.parametrize(
    "html",
    [
        f"<math>{MATHML}</math>",
        '<mjx-container class="MathJax" jax="CHTML"><mjx-math aria-hidden="true"><mjx-c></mjx-c></mjx-math>'
        f"<mjx-assistive-mml><math>{MATHML}</math></mjx-assistive-mml></mjx-container>",
        f'<span class="MathJax_SVG" data-mathml="<math>{MATHML}</math>"><svg></svg></span>',
        f"<mml:math>{MATHML.replace('<m', '<mml:m').replace('</m', '</mml:m')}</mml:math>",
    ],
)
def test_mathml_without_a_source_is_converted(html):
    assert markdown_of(html) == r"$\frac{a_{1}}{b_{2}}$"


@pytest.mark.parametrize(
    "html",
    [
        '<mjx-container class="MathJax" jax="SVG"><svg><g data-mml-node="math"><g data-mml-node="mfrac">'
        '<g data-mml-node="mi"><use data-c="1D44E"></use></g><g data-mml-node="mn"><use data-c="31"></use>'
        '<use data-c="32"></use></g><rect></rect></g></g></svg></mjx-container>',
    ],
)
def test_a_drawing_that_names_its_mathml_is_converted(html):
    assert markdown_of(html) == r"$\frac{a}{12}$"


@pytest.mark.parametrize(
    ("html", "tex"),
    [
        ("<math><mi>sin</mi><mo>&#x2061;</mo><mi>x</mi></math>", r"\sin x"),
        ("<math><mo>{</mo><mi>x</mi><mo>}</mo></math>", r"\{ x \}"),
        (
            "<math><mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr></mtable></math>",
            r"\begin{matrix} 1 & 2 \end{matrix}",
        ),
        (
            '<span class="katex"><span class="katex-html" aria-hidden="true"><span class="mfrac">'
            '<span class="vlist"><span>b</span><span></span><span>a</span></span></span></span></span>',
            r"\frac{a}{b}",
        ),
    ],
)
def test_functions_braces_matrices_and_stacks(html, tex):
    assert markdown_of(html) == f"${tex}$"


@pytest.mark.parametrize("alt", ["$5 or 6$", "$5", r"\\server\share"])
def test_an_ordinary_alt_is_no_formula(alt):
    assert markdown_of(f'<img src="/a.png" alt="{alt}">').startswith("![")


def test_neighbours_do_not_run_together():
    assert markdown_of(f"<p>{KATEX}{KATEX}</p>") == f"${TEX}$ ${TEX}$"


def test_single_dollars_count_only_where_the_page_says_so():
    html = "<p>Let $x_1$ be.</p>"
    assert markdown_of(html, DOLLARS) == "Let $x_1$ be."
    assert markdown_of(html, MATHJAX) == r"Let $x\_1$ be."
    assert markdown_of("<p>From $5_ to $6.</p>", DOLLARS) == r"From $5\_ to $6."


def test_plain_brackets_need_a_typesetter():
    assert markdown_of(r"<p>\(x\)</p>", MATHJAX) == "$x$"
    assert "$" not in markdown_of(r"<p>\(x\)</p>")


def test_tex_in_code_stays_code():
    assert markdown_of(rf"<p>Type <code>\({TEX}\)</code></p>", MATHJAX) == rf"Type `\({TEX}\)`"


def test_a_formula_does_not_break_its_table():
    html = '<table><tr><th>a<th>b<tr><td><span class="math display">|x|</span><td>2</table>'
    assert markdown_of(html).splitlines()[2] == r"| $$\|x\|$$ | 2 |"


def test_text_has_the_tex_without_dollars():
    assert content_of(f"<p>So {KATEX} holds.</p>").text == f"So {TEX} holds."


@pytest.mark.parametrize("display", ["inline", "block"])
@pytest.mark.parametrize(
    "tex",
    [
        "&lt;img src=x&gt;",
        "[a](//b.example)",
        "x$ &lt;b&gt; $y",
        "```",
        "# x",
        "&gt; x",
        "===",
        "- x",
        "1. x",
    ],
)
def test_tex_is_only_text_to_a_reader_that_knows_no_formulas(tex, display):
    markdown = markdown_of(f'<math display="{display}" alttext="{tex}"></math>')
    html = MarkdownIt().render(markdown)
    assert html.startswith("<p>$") and html.count("<") == 2
