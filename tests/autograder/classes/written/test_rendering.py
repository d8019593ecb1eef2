"""A student's Markdown, formulas and pictures are drawn, lose no text, and do nothing."""

import io
from html.parser import HTMLParser

import pytest
from PIL import Image

from autograder.classes.written import rendering
from hwkit.core.loading.writing import Attachment, Writing


class Page(HTMLParser):
    """The tags, the attributes and the text of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags = set()
        self.attributes = {}
        self.text = ""
        self.feed(str(html))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(attrs)

    def handle_data(self, data):
        self.text += data


def page_of(text):
    return Page(rendering.render(Writing(text), "written").html)


def picture(size=(4, 3), kind="PNG"):
    data = io.BytesIO()
    Image.new("RGB", size, "red").save(data, kind)
    return data.getvalue()


def test_markdown_and_formulas_are_drawn():
    page = page_of("# It **shrinks** by $1-\\eta\\lambda$\n\n- \\(x^2\\)\n\n$$\\frac{a}{b}$$\n\n|a|\n|-|\n|1|")
    assert {"strong", "math", "msup", "mfrac", "li", "table"} <= page.tags
    assert "h1" not in page.tags and "ηλ" in page.text and "\\" not in page.text
    assert "ol" in page_of("1. One &amp; _two_\n2. ![a](b)\n\n```python\nx\n```").tags
    assert "2*3*4 = x**2 + (y)**2" in page_of("2*3*4 = x**2 + (y)**2").text
    assert "mtable" in page_of("$$\\begin{aligned} a &= b \\\\ c &= d \\end{aligned}$$").tags
    assert "a<b" in page_of("$a<b$").text


@pytest.mark.parametrize(
    "text",
    [
        "<script>secret()</script>",
        '<img src="x" onerror="secret()">',
        "[words](javascript:secret())",
        "<https://example.invalid/secret>",
        "[name]: https://example.invalid/secret",
        "![](https://example.invalid/secret.png)",
        "<!-- secret -->",
        "$\\href{javascript:secret()}{x}$",
        "$\\text{<script>secret()</script>}$",
        '$\\text{<mi onclick="secret()">x</mi>}$',
        "$\\frac{secret$",
        "$\\nosuch{secret}$",
        "$50% secret$",
        "``` a secret\n```",
        "| a |\n|---|\n| b | secret |",
        "> " * 150 + "secret",
    ],
)
def test_what_could_act_or_hide_is_shown_as_text(text):
    page = page_of(text)
    assert "secret" in page.text
    assert page.tags <= {"p", "span", "code", "pre"}
    assert not page.attributes


def test_a_formula_cannot_style_the_page():
    page = page_of("$\\color{white} x \\hspace{9999em} y$")
    assert "math" in page.tags and set(page.attributes) == {"display"}


def test_a_picture_is_a_file_beside_the_page():
    rendered = rendering.render(Writing("![mine](p)", {"p": picture((3200, 100))}), "written")
    [(path, data)] = rendered.files.items()
    assert Page(rendered.html).attributes["src"] == path and path.startswith("written/")
    assert Image.open(io.BytesIO(data)).size == (1600, 50)


@pytest.mark.parametrize("data", [b"<svg onload='x()'/>", picture()[:45]])
def test_a_picture_that_cannot_be_shown_is_said_and_linked(data):
    rendered = rendering.render(Writing("![](p)", {"p": data}), "written")
    page = Page(rendered.html)
    assert "img" not in page.tags and "not shown" in page.text
    assert rendered.files[page.attributes["href"]] == data and not page.attributes["href"].endswith(".svg")


def test_a_cut_is_said_and_the_rest_is_linked():
    rendered = rendering.render(Writing("word " * 5000 + "end"), "written")
    page = Page(rendered.html)
    assert "cut at 20,000 characters" in page.text
    assert rendered.files[page.attributes["href"]].endswith(b"end")


@pytest.mark.parametrize(
    ("name", "suffix"), [("ada.pdf", ".pdf"), ("ada.DOCX", ".docx"), ("ada.html", ".txt"), ("../ada.svg", ".txt")]
)
def test_a_link_tells_no_name_and_has_no_type_that_runs(name, suffix):
    rendered = rendering.link(Attachment(name, b"<script>", problem="<b>Why."), "written")
    page = Page(rendered.html)
    assert rendered.files == {page.attributes["href"]: b"<script>"}
    assert page.attributes["href"].endswith(suffix) and "ada" not in rendered.html and "<b>Why." in page.text


def test_a_photograph_is_shown_as_well_as_linked():
    assert {"a", "img"} <= Page(rendering.link(Attachment("a.jpg", picture(kind="JPEG")), "written").html).tags
