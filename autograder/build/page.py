"""A handout as one HTML page that needs no network: formulas in MathML, figures inside."""

from __future__ import annotations

import base64
import html
import mimetypes
import re
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from autograder.errors import GradeworkError
from autograder.templating import render

WRITTEN = re.compile(r"^\*\*W\d+\.\*\*.*?(?=\n\n|\n\*\*W\d|\Z)", re.MULTILINE | re.DOTALL)


def data_uri(path: Path) -> str:
    return f"data:{mimetypes.guess_type(path.name)[0]};base64,{base64.b64encode(path.read_bytes()).decode()}"


def page(markdown: str, title: str, folder: Path) -> str:
    return render("handout.html", title=title, body=body(markdown, folder))


def body(markdown: str, folder: Path) -> str:
    source = folder / "README.md"

    def formula(latex: str, options: dict[str, Any]) -> str:
        try:
            mathml = convert(latex, display="block" if options["display_mode"] else "inline")
        except Exception as error:  # The converter's errors share no base class.
            raise GradeworkError(f"{source}: cannot convert ${latex}$ ({type(error).__name__}).") from None
        if unknown := re.search(r">(\\[A-Za-z]+|&)<", mathml):
            raise GradeworkError(f"{source}: {unknown[1]} in ${latex}$ has no MathML form.")
        # Browsers put no space after a function's name, and would show "logp".
        return re.sub(r"(<mi>[a-z]{2,}</mi>)(?=<m(i|sub|sup|n)\b)", r'\1<mspace width="0.17em"/>', mathml)

    def figure(renderer: Any, tokens: list[Any], index: int, *_: Any) -> str:
        name, alt = tokens[index].attrs["src"], tokens[index].content
        if not (folder / name).is_file() or not alt.strip():
            raise GradeworkError(f"{source}: the figure {name} must be a file in this folder, and have alt text.")
        return f'<img src="{data_uri(folder / name)}" alt="{html.escape(alt)}">'

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.use(dollarmath_plugin, renderer=formula, double_inline=True, allow_labels=False)
    parser.add_render_rule("image", figure)
    return parser.render(re.sub(r"^<!--.*-->$", "", markdown, flags=re.MULTILINE))
