"""A handout as one HTML page that needs no network: formulas in MathML, figures inside."""

from __future__ import annotations

import base64
import html
import mimetypes
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from latex2mathml.converter import convert

from autograder.build import markdown
from autograder.errors import GradeworkError
from autograder.templating import render

UNCONVERTED = re.compile(r">(\\[A-Za-z]+|&)<")
FUNCTION_BEFORE_ITS_ARGUMENT = re.compile(r"(<mi>[a-z]{2,}</mi>)(?=<m(i|sub|sup|n)\b)")


def data_uri(path: Path) -> str:
    media_type, _ = mimetypes.guess_type(path.name)
    content = base64.b64encode(path.read_bytes()).decode()
    return f"data:{media_type};base64,{content}"


def page(text: str, title: str, folder: Path) -> str:
    return render("handout.html", title=title, body=body(text, folder))


def body(text: str, folder: Path) -> str:
    """The HTML of some Markdown, whose figures lie in `folder`."""
    source = folder / "README.md"

    def formula(latex: str, options: dict[str, Any]) -> str:
        return _mathml(latex, "block" if options["display_mode"] else "inline", source)

    def figure(renderer: Any, tokens: list[Any], index: int, *_: Any) -> str:
        name = unquote(tokens[index].attrs["src"])
        alt = tokens[index].content
        if not (folder / name).is_file() or not alt.strip():
            raise GradeworkError(f"{source}: the figure {name} must be a file in this folder, and have alt text.")
        return f'<img src="{data_uri(folder / name)}" alt="{html.escape(alt)}">'

    parser = markdown.parser(formula)
    parser.add_render_rule("image", figure)
    return parser.render(text)


def _mathml(latex: str, display: str, source: Path) -> str:
    try:
        mathml = convert(latex, display=display)
    except Exception as error:  # The converter's errors share no base class.
        raise GradeworkError(f"{source}: cannot convert ${latex}$ ({type(error).__name__}).") from None
    unknown = UNCONVERTED.search(mathml)
    if unknown:
        raise GradeworkError(f"{source}: {unknown[1]} in ${latex}$ has no MathML form.")
    # Browsers put no space after a function's name, and would show "logp".
    return FUNCTION_BEFORE_ITS_ARGUMENT.sub(r'\1<mspace width="0.17em"/>', mathml)
