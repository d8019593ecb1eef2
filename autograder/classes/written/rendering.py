"""Makes HTML of a student's written work. Nothing in it runs, leads elsewhere or is fetched from elsewhere."""

from __future__ import annotations

import hashlib
import io
import re
import warnings
from dataclasses import dataclass, field
from html import escape, unescape
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin
from PIL import Image, ImageOps

from autograder.build.page import FUNCTION_BEFORE_ITS_ARGUMENT, UNCONVERTED
from hwkit.core.loading.writing import MAX_CHARACTERS, Attachment, Writing

MAX_FORMULA = 2_000  # Characters.
MAX_PICTURES = 20  # Of one answer on the page.
MAX_MEGAPIXELS = 64
MAX_SIDE = 1600  # A larger picture is scaled down to this many pixels.
PICTURE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")
# A file keeps one of these suffixes, since a browser shows it or saves it, and runs nothing in it.
KEPT = {".pdf", ".docx", ".doc", ".odt", ".rtf", ".pages", ".pptx", ".xlsx", ".heic", ".tif", ".tiff", ".rar", ".7z"}
PHOTOGRAPHS = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp"}

TEXT_TAGS = {"p", "br", "hr", "em", "strong", "code", "pre", "blockquote", "ul", "ol", "li", "span", "div", "img"}
TABLE_TAGS = {"table", "thead", "tbody", "tr", "th", "td"}
MATH_TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mpadded", "mfrac", "msqrt", "mroot", "menclose"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
}
MATH_ATTRIBUTES = {"display", "displaystyle", "mathvariant", "stretchy", "fence", "accent", "form", "linethickness"}
ATTRIBUTES = {
    **dict.fromkeys(MATH_TAGS, MATH_ATTRIBUTES),
    "mspace": {"width", "linebreak"},
    "ol": {"start"},
    "img": {"src", "alt", "width", "height", "loading"},
}
# LaTeX's own delimiters, which Jupyter also reads. Code is matched first, so that it is left alone.
BRACKETED = re.compile(r"(?<!`)(`++)(?s:.*?)\1|(?<!\\)\\\((?P<inline>.+?)\\\)|(?<!\\)\\\[(?P<block>(?s:.+?))\\\]")
PRODUCT = re.compile(r"(?<=[^\W_]|[)\]])\*{1,2}(?=[^\W_]|\()")


@dataclass(frozen=True)
class Rendered:
    """A piece of a page, and the files that it needs, by their path from the page's folder."""

    html: Markup
    files: dict[str, bytes] = field(default_factory=dict)


def render(writing: Writing, folder: str) -> Rendered:
    """An answer, with its pictures as files in `folder`."""
    files = dict[str, bytes]()
    shown = list[str]()
    notes = list[Markup]()
    if writing.is_earlier:
        notes.append(Markup('<p class="cut">This is from an earlier attempt.</p>'))

    def picture(address: str, description: str) -> str:
        if address not in writing.pictures:
            return escape(f"[A picture that was not handed in: {description} {unquote(address)}]")
        if address in shown or len(shown) < MAX_PICTURES:
            image = _image(writing.pictures[address], description, folder)
            if image:
                shown.append(address)
                files.update(image.files)
                return str(image.html)
        return escape(f"[A picture: {description}]" if description else "[A picture]")

    parser = _parser()
    parser.add_render_rule("image", lambda _, tokens, at, *__: picture(tokens[at].attrs["src"], tokens[at].content))
    text = BRACKETED.sub(_with_dollars, writing.text[:MAX_CHARACTERS])
    if _drops_words(parser, text):
        html = f"<pre>{escape(text)}</pre>" + "".join(picture(address, "") for address in writing.pictures)
    else:
        html = parser.render(text)

    if len(writing.text) > MAX_CHARACTERS:
        path = _keep(writing.text.encode("utf-8-sig", "replace"), ".txt", folder, files)
        cut = f"This is cut at {MAX_CHARACTERS:,} characters."
        notes.append(Markup('<p class="cut">{} {}</p>').format(cut, _link(path, "Open the whole text")))
    for address, data in writing.pictures.items():
        if address not in shown:
            path = _keep(data, _suffix(data, ""), folder, files)
            why = f"It is damaged, too large or of a kind that is not shown, or there are more than {MAX_PICTURES}."
            notes.append(Markup('<p class="cut">A picture is not shown. {} {}</p>').format(why, _link(path, "Open it")))
    return Rendered(html=Markup(_sanitised(html, files)) + Markup("").join(notes), files=files)


def link(attachment: Attachment, folder: str) -> Rendered:
    """A paragraph that leads to a file, which is copied into `folder` under a name that does not tell whose it is."""
    if attachment.data is None:
        return Rendered(Markup('<p class="cut">{} Look for it in the download.</p>').format(attachment.problem))
    given = PurePosixPath(attachment.name).suffix.lower()
    kind = f"{given} file" if re.fullmatch(r"\.[a-z0-9]{1,8}", given) else "file"
    image = _image(attachment.data, "A picture that was handed in", folder) if given in PHOTOGRAPHS else None
    files = dict(image.files) if image else {}
    path = _keep(attachment.data, _suffix(attachment.data, given), folder, files)
    html = Markup("<p>{} {}</p>").format(_link(path, f"Open the {kind} that was handed in."), attachment.problem)
    if image:
        html += Markup("<p>{}</p>").format(image.html)
    return Rendered(html=html, files=files)


def _parser() -> MarkdownIt:
    """Markdown in which HTML and links are plain text, so that the marker reads all that was typed."""
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
    parser.enable("table")
    parser.disable(["link", "autolink", "reference"])
    parser.use(dollarmath_plugin, renderer=_formula, double_inline=True, allow_labels=False)
    parser.inline.ruler.before("emphasis", "product", _read_product)
    # A student's heading must not pass for one of the page's.
    parser.add_render_rule("heading_open", lambda *_: "<p><strong>")
    parser.add_render_rule("heading_close", lambda *_: "</strong></p>\n")
    parser.add_render_rule("fence", _code_block)
    return parser


def _read_product(state: StateInline, only_looking: bool) -> bool:
    """A rule for markdown-it, which would take the stars of 2*3*4 for emphasis and show 234."""
    stars = PRODUCT.match(state.src, state.pos, state.posMax)
    if not stars:
        return False
    if not only_looking:
        state.pending += stars[0]
    state.pos = stars.end()
    return True


def _drops_words(parser: MarkdownIt, text: str) -> bool:
    """Whether Markdown would leave something out, as it does the extra cells in a table's row."""
    kept = []
    for token in parser.parse(text):
        kept += [token.content, token.info]
    words = set(re.findall(r"[^\W_]+", " ".join(kept)))
    return not words.issuperset(re.findall(r"[^\W_]+", text))


def _code_block(_: Any, tokens: list[Any], index: int, *__: Any) -> str:
    """Words after the opening backticks are kept, unless they only name the language."""
    token = tokens[index]
    first_line = f"{token.info}\n" if " " in token.info.strip() else ""
    return f"<pre><code>{escape(first_line + token.content)}</code></pre>\n"


def _with_dollars(match: re.Match[str]) -> str:
    if match["inline"]:
        return f"${match['inline'].strip()}$"
    if match["block"]:
        return f"$${match['block']}$$"
    return match[0]


def _formula(latex: str, options: dict[str, Any]) -> str:
    """MathML, or the formula as it was typed if the converter cannot show all of it."""
    as_typed = f"<code>${escape(latex)}$</code>"
    hides_text = re.search(r"(?<!\\)%|\\(href|[hv]?phantom|class|style)\b", latex)
    if len(latex) > MAX_FORMULA or hides_text or re.search(r"\\(def|(re)?new\w+)\b", latex):  # A macro may never end.
        return as_typed
    braces = re.sub(r"\\.", "", latex)
    if braces.count("{") != braces.count("}"):
        return as_typed
    latex = latex.replace("{aligned}", "{align*}")  # The converter knows only the second.
    try:
        mathml = convert(latex, display="block" if options["display_mode"] else "inline")
    except Exception:  # The converter's errors share no base class.
        return as_typed
    # The converter copies the contents of \text{} unescaped.
    has_markup = any(re.search(r"<[A-Za-z/!?]", text) for text in re.findall(r"\\[a-z]+\s*\{([^{}]*)", latex))
    tags = set(re.findall(r"</?([^\s<>/]+)", mathml))
    if has_markup or not tags <= MATH_TAGS or UNCONVERTED.search(mathml):
        return as_typed
    return FUNCTION_BEFORE_ITS_ARGUMENT.sub(r'\1<mspace width="0.17em"/>', mathml)


def _sanitised(html: str, files: dict[str, bytes]) -> str:
    def allowed(tag: str, attribute: str, value: str) -> str | None:
        if attribute == "src" and unquote(unescape(value)) not in files:
            return None
        if tag == "mspace" and attribute == "width" and not re.fullmatch(r"\d(\.\d+)?em", value):
            return None
        return value

    tags = TEXT_TAGS | TABLE_TAGS | MATH_TAGS
    return nh3.clean(html, tags=tags, attributes=ATTRIBUTES, attribute_filter=allowed, url_schemes=set())


def _image(data: bytes, description: str, folder: str) -> Rendered | None:
    """The picture, drawn anew so that the file holds nothing else. None if it is no picture that can be shown."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=PICTURE_FORMATS) as opened:
            if opened.width * opened.height > MAX_MEGAPIXELS * 10**6:
                return None
            is_photograph = opened.format in ("JPEG", "MPO")
            opened.thumbnail((MAX_SIDE, MAX_SIDE))
            upright = ImageOps.exif_transpose(opened).convert("RGBA")
    except MemoryError:
        raise
    except Exception:  # Pillow raises whatever a malformed file trips over.
        return None
    # Black ink on nothing would vanish on a dark page.
    drawn = Image.new("RGB", upright.size, "white")
    drawn.paste(upright, mask=upright)
    saved = io.BytesIO()
    drawn.save(saved, format="JPEG" if is_photograph else "PNG", quality=85, compress_level=3)
    files = dict[str, bytes]()
    path = _keep(saved.getvalue(), ".jpg" if is_photograph else ".png", folder, files)
    tag = Markup('<img src="{}" alt="{}" width="{}" height="{}" loading="lazy">')
    return Rendered(html=tag.format(quote(path), description or "A picture", *drawn.size), files=files)


def _suffix(data: bytes, given: str) -> str:
    """The suffix of a file's copy. A page or a drawing, which could hold a script, is opened as plain text."""
    if given in KEPT:
        return given
    if data.startswith(b"%PDF"):
        return ".pdf"
    if data.startswith(b"\x89PNG"):
        return ".png"
    if data.startswith(b"\xff\xd8\xff"):
        return ".jpg"
    return given if given in PHOTOGRAPHS else ".txt"


def _keep(data: bytes, suffix: str, folder: str, files: dict[str, bytes]) -> str:
    """Enter a file under a name that is made from its content, and return its path."""
    path = f"{folder}/{hashlib.sha256(data).hexdigest()[:20]}{suffix}"
    files[path] = data
    return path


def _link(path: str, words: str) -> Markup:
    return Markup('<a href="{}" target="_blank" rel="noopener">{}</a>').format(quote(path), words)
