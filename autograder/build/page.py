"""A handout as one HTML page that needs no network: its formulas, their font and its figures are inside."""

from __future__ import annotations

import base64
import html
import mimetypes
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from markdown_it.token import Token

from autograder.build import formulas, markdown
from autograder.errors import GradeworkError
from autograder.templating import render

UNCONVERTED = re.compile(r">(\\[A-Za-z]+|&)<")
FUNCTION_BEFORE_ITS_ARGUMENT = re.compile(r"(<mi>[a-z]{2,}</mi>)(?=<m(i|sub|sup|n)\b)")
QUESTION_HEADING = re.compile(r"Question (\d+): `([\w.]+)`")
OPTION = re.compile(r"(?<!\S)--?[a-z][a-z-]{0,24}")
LONG_FORMULA = 22  # Characters. A formula in a sentence cannot be broken, and a longer one may not fit a phone.


@dataclass(frozen=True)
class Heading:
    """An entry of the contents. A question's `label` is its number and name."""

    anchor: str
    label: str
    question: str = ""
    below: list[Heading] = field(default_factory=list)


def data_uri(path: Path) -> str:
    media_type, _ = mimetypes.guess_type(path.name)
    content = base64.b64encode(path.read_bytes()).decode()
    return f"data:{media_type};base64,{content}"


def page(text: str, title: str, folder: Path) -> str:
    """The page of some Markdown, whose figures lie in `folder`."""
    handout = _Handout(text, folder)
    font = formulas.font(frozenset(handout.drawn)) if handout.drawn else ""
    return render("handout.html", title=title, body=handout.html, contents=handout.contents, font=font)


def body(text: str, folder: Path) -> str:
    """The HTML of some Markdown, whose figures lie in `folder`."""
    return _Handout(text, folder).html


class _Handout:
    """Some Markdown as HTML, with its contents and the characters that its formulas draw.

    Whatever may be wider than the page scrolls within itself, and takes the focus so that the arrow keys scroll it.
    """

    def __init__(self, text: str, folder: Path) -> None:
        self._folder = folder
        self._source = folder / "README.md"
        self.drawn: set[str] = set()
        self.contents: list[Heading] = []
        self._questions: dict[str, str] = {}  # The anchor of each, by its name.

        parser = markdown.parser()
        rules = parser.renderer.rules  # type: ignore[attr-defined]
        rules["image"] = self._figure
        rules["code_inline"] = _code
        rules["math_inline"] = self._formula_in_a_sentence
        rules["math_inline_double"] = self._displayed_formula
        rules["math_block"] = self._displayed_formula
        rules["table_open"] = lambda *_: '<div class="wide" tabindex="0"><table>\n'
        rules["table_close"] = lambda *_: "</table></div>\n"
        tokens = parser.parse(text)
        self._name_headings(tokens)
        self._mend_tables(tokens)
        _lower_fragments(tokens)
        rendered = parser.renderer.render(tokens, parser.options, {})
        self.html = rendered.replace("<pre>", '<pre tabindex="0">')

    def _name_headings(self, tokens: list[Token]) -> None:
        """Give each heading the anchor that GitHub gives it, and enter it in the contents."""
        taken = {"contents", "main"}  # The template's own.
        for index, token in enumerate(tokens):
            if token.type != "heading_open":
                continue
            inline = tokens[index + 1]
            words = "".join(child.content for child in inline.children or [])
            anchor = _new_anchor(words, taken)
            token.attrSet("id", anchor)
            question = QUESTION_HEADING.match(inline.content)
            heading = Heading(anchor=anchor, label=words)
            if question:
                heading = Heading(anchor=anchor, label=f"{question[1]}.", question=question[2])
                self._questions[question[2]] = anchor
            if token.tag == "h3" and self.contents:
                self.contents[-1].below.append(heading)
            elif token.tag in ("h2", "h3"):
                self.contents.append(heading)

    def _mend_tables(self, tokens: list[Token]) -> None:
        """Make an empty header a plain cell, and a cell that is a question's name a link to that question.

        A header that is only a formula has no name for a screen reader to repeat, so its source serves as one.
        """
        for index, token in enumerate(tokens):
            if token.type not in ("th_open", "td_open"):
                continue
            inline, closing = tokens[index + 1 : index + 3]
            if not inline.content:
                token.tag = "td"
                closing.tag = "td"
            children = inline.children or []
            if token.tag == "th" and [child.type for child in children] == ["math_inline"]:
                children[0].meta["is_header"] = True
            name = inline.content.strip("`")
            if inline.content == f"`{name}`" and name in self._questions:
                link = Token("link_open", "a", 1, attrs={"href": f"#{self._questions[name]}"})
                inline.children = [link, *children, Token("link_close", "a", -1)]

    def _figure(self, tokens: list[Token], index: int, *_: Any) -> str:
        name = unquote(str(tokens[index].attrs["src"]))
        alt = tokens[index].content
        path = self._folder / name
        if not path.is_file() or not alt.strip():
            raise GradeworkError(f"{self._source}: the figure {name} must be a file in this folder, and have alt text.")
        return f'<span class="wide figure" tabindex="0"><img src="{data_uri(path)}" alt="{html.escape(alt)}"></span>'

    def _formula_in_a_sentence(self, tokens: list[Token], index: int, *_: Any) -> str:
        mathml, length = self._formula(tokens[index].content, "inline")
        if tokens[index].meta.get("is_header"):
            return f'<span role="math" aria-label="{html.escape(tokens[index].content)}">{mathml}</span>'
        if length > LONG_FORMULA:
            return f'<span class="wide long" tabindex="0">{mathml}</span>'
        return mathml

    def _displayed_formula(self, tokens: list[Token], index: int, *_: Any) -> str:
        mathml, _length = self._formula(tokens[index].content, "block")
        return f'<span class="wide math" tabindex="0">{mathml}</span>\n'

    def _formula(self, latex: str, display: str) -> tuple[str, int]:
        """Its MathML, and how many characters it has."""
        try:
            formula = formulas.mathml(latex.strip(), display)
        except formulas.NoMathML as error:
            raise GradeworkError(f"{self._source}: {error}") from None
        characters = formulas.characters(formula)
        self.drawn.update(characters)
        return formulas.as_html(formula), len(characters)


def _code(tokens: list[Token], index: int, *_: Any) -> str:
    """Code in a sentence. A browser would break a line after the hyphens of an option such as --question."""
    text = html.escape(tokens[index].content, quote=False)
    text = OPTION.sub(r'<span class="option">\g<0></span>', text)
    return f"<code>{text}</code>"


def _new_anchor(words: str, taken: set[str]) -> str:
    stem = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-") or "section"
    anchor = stem
    copies = 0
    while anchor in taken:
        copies += 1
        anchor = f"{stem}-{copies}"
    taken.add(anchor)
    return anchor


def _lower_fragments(tokens: list[Token]) -> None:
    """Let a link to a heading work as it is written for Jupyter, whose anchors keep their capitals."""
    for token in tokens:
        for child in token.children or []:
            address = str(child.attrs.get("href", ""))
            if address.startswith("#"):
                child.attrSet("href", unquote(address).lower())
