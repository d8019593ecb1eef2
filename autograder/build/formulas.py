"""Formulas as MathML, and the font that draws them."""

from __future__ import annotations

import base64
import functools
import html
import importlib.metadata
import io
import itertools
import re
import string
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

UNCONVERTED = re.compile(r"\\[A-Za-z]+|&")
FUNCTION_NAME = re.compile(r"[A-Za-z]{2,}")
ROWS = ("math", "mrow", "mtd", "msqrt", "mstyle")  # Their children stand side by side, in any number.
SCRIPTED = ("msub", "msup", "msubsup", "munder", "mover", "munderover")
CLOSING = (")", "]", "}")
BRACKETS = {"(": ")", "[": "]", "{": "}", "|": "|", "‖": "‖"}
THIN_SPACE = "0.17em"
# A browser draws a lone letter with its italic twin, and a root with a sign that is not in the text.
ITALIC_LATIN = "".join(map(chr, range(0x1D434, 0x1D468))) + "ℎ"
ITALIC_GREEK = "".join(map(chr, range(0x1D6E2, 0x1D71C)))
ALWAYS_DRAWN = ITALIC_LATIN + ITALIC_GREEK + string.digits + "√ "


class NoMathML(Exception):
    """A formula cannot be converted."""


def mathml(latex: str, display: str) -> Element:
    """The formula, spaced as TeX would. `display` is "block" or "inline"."""
    try:
        formula = convert_to_element(latex, display=display)
    except Exception as error:  # The converter's errors share no base class.
        raise NoMathML(f"cannot convert ${latex}$ ({type(error).__name__}).") from None
    for element in list(formula.iter()):
        if element.text and UNCONVERTED.fullmatch(element.text):
            raise NoMathML(f"{element.text} in ${latex}$ has no MathML form.")
        if element.text:
            element.text = html.unescape(element.text)  # The converter writes characters as entities.
        if element.tag == "mo":
            _mend_sign(element)
    for element in list(formula.iter()):
        if element.tag in ROWS:
            row = _with_matrices_grouped(list(element))
            _mark_leading_signs(row)
            element[:] = _with_spaces(row)
        if element.tag == "mover" and element[-1].text == "¯":
            element.set("accent", "true")  # Or the bar floats high above its letter.
    return formula


def as_html(formula: Element) -> str:
    return tostring(formula, encoding="unicode", method="html")


def characters(formula: Element) -> str:
    return "".join(formula.itertext())


@functools.cache
def font(drawn: frozenset[str]) -> str:
    """A data URI of STIX Two Math, cut down to these characters.

    Only a font that is made for mathematics lets brackets and roots stretch, and many computers have none.
    """
    from fontTools import subset  # It is slow to import, and most commands make no handout.
    from fontTools.ttLib import TTFont

    path = importlib.metadata.distribution("ziamath").locate_file("ziamath/fonts/STIXTwoMath-Regular.ttf")
    # All its names are kept, since its copyright and its licence are among them.
    options = subset.Options(layout_features=["ssty", "dtls", "flac"], hinting=False, name_IDs=["*"])
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(drawn) + ALWAYS_DRAWN)
    content = io.BytesIO()
    with TTFont(str(path), recalcTimestamp=False, recalcBBoxes=False) as typeface:
        subsetter.subset(typeface)
        typeface.flavor = "woff"
        typeface.save(content)
    return f"data:font/woff;base64,{base64.b64encode(content.getvalue()).decode()}"


def _mend_sign(sign: Element) -> None:
    """A browser spaces any sign that it does not know as it does "=". So it would "max", a full stop and "|"."""
    if FUNCTION_NAME.fullmatch(sign.text or ""):
        sign.tag = "mi"
        sign.attrib.clear()
    elif sign.text in (".", "|", "‖"):
        sign.set("lspace", "0")
        sign.set("rspace", "0")


def _mark_leading_signs(row: list[Element]) -> None:
    """The minus of "= -1" belongs to its number, and a browser would space it as a subtraction."""
    for left, right in itertools.pairwise(row):
        if right.text in ("−", "+", "±") and left.tag == "mo" and left.text not in (*CLOSING, "|", "‖", "!"):
            right.set("form", "prefix")


def _with_matrices_grouped(row: list[Element]) -> list[Element]:
    """Each matrix in a row of its own with its brackets, which would otherwise grow to the tallest neighbour."""
    grouped: list[Element] = []
    for element in row:
        grouped.append(element)
        if len(grouped) < 3:
            continue
        opening, inside, closing = grouped[-3:]
        if inside.tag == "mtable" and opening.text in BRACKETS and closing.text == BRACKETS[opening.text]:
            matrix = Element("mrow")
            matrix.extend([opening, inside, closing])
            grouped[-3:] = [matrix]
    return grouped


def _with_spaces(row: list[Element]) -> list[Element]:
    """The row with a space on each side of a function's name. Browsers put none, and would show "tlogp"."""
    spaced: list[Element] = []
    for element in row:
        if spaced and _needs_space(spaced[-1], element):
            spaced.append(Element("mspace", width=THIN_SPACE))
        spaced.append(element)
    return spaced


def _needs_space(left: Element, right: Element) -> bool:
    if _is_function(left):
        return not _is_sign_or_space(right) or _base(right).text in ("∑", "∏")
    if _is_function(right):
        return not _is_sign_or_space(left) or _base(left).text in CLOSING
    return False


def _is_function(element: Element) -> bool:
    base = _base(element)
    return base.tag == "mi" and bool(FUNCTION_NAME.fullmatch(base.text or ""))


def _is_sign_or_space(element: Element) -> bool:
    return _base(element).tag in ("mo", "mspace")


def _base(element: Element) -> Element:
    """The element without its subscripts and superscripts."""
    return element[0] if element.tag in SCRIPTED and len(element) else element
