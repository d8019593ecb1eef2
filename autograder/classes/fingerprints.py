"""The fingerprints of a submission's own code: hashes of short runs of its tokens, thinned by winnowing."""

from __future__ import annotations

import ast
import builtins
import functools
import keyword
import re
import zlib
from collections.abc import Iterable, Iterator

from autograder.judge.solution import stripped
from hwkit.core.loading import source
from hwkit.core.loading.names import Function
from hwkit.core.loading.statements import Statement
from hwkit.core.loading.submissions import Submission

GRAM = 25  # Characters of tokenised code in one fingerprint.
WINDOW = 6  # The least of this many hashes in a row is kept.
MAX_CHARACTERS = 100_000  # Of one submission, since tokenising is slow.
MAX_FUNCTION_CHARACTERS = 20_000
NAME = "answers.py"
PYTHONS_OWN = {*keyword.kwlist, *vars(builtins), "self", "cls"}
# A string, a name with any dot before it, or a number. `ast.unparse` wrote the code, so it has no comments.
TOKEN = re.compile(r"""(?P<string>'(?:\\.|[^'\\])*'?|"(?:\\.|[^"\\])*"?)|(?P<name>\.?[^\W\d]\w*)|\d[\w.]*|\s+""")

# What our notebooks define. It goes by name, since students keep the notebook of whichever release they were given.
NOTEBOOKS_OWN = ("find_the_kit", "display")


class Fingerprinter:
    """Tells a student's code from what one assignment gives them."""

    def __init__(self, stubs: str) -> None:
        statements = source.split(stubs, NAME)
        self._given = {code for _, code in _functions(statements)}
        self._given_packages = {statement.package for statement in statements}
        # A signature, or given lines within an answer.
        self._boilerplate: set[int] = set()
        for code in self._given:
            self._boilerplate.update(_grams(code))

    def statements(self, work: Submission) -> list[Statement]:
        """Those of the answer file, after those of the student's own helpers that it imports."""
        own = source.split(work.text, NAME, work.cells)
        of_helpers = []
        for package in dict.fromkeys(statement.package for statement in own):
            if package not in self._given_packages:
                helper = work.helpers.get(f"{package}.py", b"")
                of_helpers += source.split(helper.decode("utf-8-sig", "replace"), NAME)
        return of_helpers + own

    def of(self, statements: list[Statement]) -> set[int]:
        """Those of the student's last version of each function and method."""
        last = {}
        for name, code in _functions(statements):
            if code not in self._given and name not in NOTEBOOKS_OWN:
                last[name] = code
        fingerprints: set[int] = set()
        room = MAX_CHARACTERS
        for code in last.values():
            code = code[: min(room, MAX_FUNCTION_CHARACTERS)]
            room -= len(code)
            fingerprints.update(_winnowed(code))
        return fingerprints - self._boilerplate


def _functions(statements: list[Statement]) -> Iterator[tuple[str, str]]:
    return _functions_in([statement.node for statement in statements if statement.node], prefix="")


def _functions_in(nodes: Iterable[ast.stmt], prefix: str) -> Iterator[tuple[str, str]]:
    """The name and the code of each function and method, without docstrings and annotations, which are given."""
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            yield from _functions_in(node.body, prefix=f"{prefix}{node.name}.")
        elif isinstance(node, Function):
            try:
                yield prefix + node.name, ast.unparse(stripped(node))
            except RecursionError:
                continue


@functools.lru_cache(512)  # Short answers recur, and tokenising is slow.
def _winnowed(code: str) -> frozenset[int]:
    grams = _grams(code)
    return frozenset(min(grams[start : start + WINDOW]) for start in range(len(grams) - WINDOW + 1))


def _grams(code: str) -> list[int]:
    tokens = TOKEN.sub(_spelling, code).encode(errors="replace")
    return [zlib.crc32(tokens[start : start + GRAM]) for start in range(len(tokens) - GRAM + 1)]


def _spelling(token: re.Match[str]) -> str:
    """A token without what a copier would change first: names, the text of strings, and spaces."""
    word = token[0]
    if token["string"]:
        return '"S"'
    if token["name"] and word not in PYTHONS_OWN:
        return ".V" if word.startswith(".") else "V"
    return word.strip()
