"""Groups submissions whose own code is nearly the same, by copydetect's tokens and winnowing."""

from __future__ import annotations

import ast
import functools
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Generic, TypeVar

import numpy as np
from copydetect.utils import filter_code, winnow

from autograder.judge.solution import stripped
from hwkit.core.loading import source
from hwkit.core.loading.statements import Statement
from hwkit.core.loading.submissions import Submission

GRAM = 25  # Characters of tokenised code in one fingerprint.
WINDOW = 6  # One fingerprint is kept of this many in a row.
ENOUGH = 25  # A file with fewer fingerprints holds too little work to compare.
ALIKE = 0.8
MAX_CHARACTERS = 100_000  # Of one submission, since tokenising is slow.
MAX_GROUPS_PER_FINGERPRINT = 30  # Keeps the time linear. A fingerprint so common tells nothing.
NAME = "answers.py"
REFERENCE = 0  # The number of the reference's group.

Whose = TypeVar("Whose")


class _FingerprintIndex:
    """Sets of fingerprints, by the number that `add` gives them."""

    def __init__(self) -> None:
        self._sets: list[bytes] = []
        self._holders = defaultdict[int, list[int]](list)

    def add(self, fingerprints: set[int]) -> int:
        number = len(self._sets)
        for fingerprint in fingerprints:
            holders = self._holders[fingerprint]
            if len(holders) < MAX_GROUPS_PER_FINGERPRINT:
                holders.append(number)
        self._sets.append(np.array(list(fingerprints), np.uint32).tobytes())
        return number

    def alike(self, mine: set[int], first: tuple[int, ...] = ()) -> list[tuple[int, float]]:
        """Of `first` and the likeliest others, each that is alike, with the share in common."""
        votes = Counter[int]()
        for fingerprint in mine:
            votes.update(self._holders.get(fingerprint, ()))
        likeliest = [number for number, _ in votes.most_common(3)]
        found = []
        for number in dict.fromkeys([*first, *likeliest]):
            theirs = set(np.frombuffer(self._sets[number], np.uint32).tolist())
            share = 2 * len(mine & theirs) / (len(mine) + len(theirs))
            if share >= ALIKE:
                found.append((number, share))
        return found


class Copies(Generic[Whose]):
    """The near-copies among the submissions that were added.

    Each is compared with the first of each group so far. The reference founds the first group.
    """

    def __init__(self, stubs: str, reference: str) -> None:
        self.left_out: dict[Whose, str] = {}  # What was not compared, or only in part, and why.
        self.like_earlier: list[tuple[Whose, str, float]] = []  # With the closest earlier file, and their share.
        self._given = set(_definitions(source.split(stubs, NAME)))
        self._boilerplate = set(_grams("\n".join(sorted(self._given))))
        self._earlier = _FingerprintIndex()
        self._earlier_places: list[str] = []
        self._firsts = _FingerprintIndex()
        self._firsts.add(self._fingerprints(source.split(reference, NAME)))
        # Each group's members, with the share that they have in common with its first.
        self._groups = defaultdict[int, list[tuple[Whose, float]]](list)

    @property
    def like_reference(self) -> list[tuple[Whose, float]]:
        return self._groups[REFERENCE]

    @property
    def like_each_other(self) -> list[list[tuple[Whose, float]]]:
        return [members for number, members in self._groups.items() if number != REFERENCE and len(members) > 1]

    def add_earlier(self, where: str, work: Submission) -> None:
        """Add an earlier term's work, before any of this term's."""
        self._earlier.add(self._fingerprints(_statements(work)))
        self._earlier_places.append(where)

    def add(self, whose: Whose, work: Submission | None) -> None:
        if not work:
            self.left_out[whose] = "No answer file."
            return
        statements = _statements(work)
        mine = self._fingerprints(statements)
        if len(mine) < ENOUGH:
            self.left_out[whose] = "Too little code of their own that Python can read."
            return
        broken = _broken_names(statements)
        if broken:
            self.left_out[whose] = f"A syntax error in {', '.join(broken[:10])}. The rest was compared."

        earlier = self._earlier.alike(mine)
        if earlier:
            number, share = max(earlier, key=lambda found: found[1])
            self.like_earlier.append((whose, self._earlier_places[number], share))
        groups = self._firsts.alike(mine, first=(REFERENCE,))
        if groups:
            number, share = groups[0]
            self._groups[number].append((whose, share))
        else:
            self._groups[self._firsts.add(mine)].append((whose, 1.0))

    def _fingerprints(self, statements: list[Statement]) -> set[int]:
        fingerprints: set[int] = set()
        for code in _definitions(statements):
            if code not in self._given:
                fingerprints.update(_winnowed(code))
        return fingerprints - self._boilerplate


def _statements(work: Submission) -> list[Statement]:
    """Those of the answer file, after those of the helpers that it imports."""
    own = source.split(work.text, NAME, work.cells)
    of_helpers = []
    for package in dict.fromkeys(statement.package for statement in own):
        helper = work.helpers.get(f"{package}.py", b"")
        of_helpers += source.split(helper.decode("utf-8-sig", "replace"), NAME)
    return of_helpers + own


def _broken_names(statements: list[Statement]) -> list[str]:
    names: set[str] = set()
    for statement in statements:
        if statement.error:
            names.update(statement.binds)
    return sorted(names)


def _definitions(statements: list[Statement]) -> Iterator[str]:
    """The last definition of each name, without docstrings and annotations, which come with the stubs."""
    last = {}
    for statement in statements:
        if statement.is_definition and statement.node:
            last[statement.binds] = statement.node
    room = MAX_CHARACTERS
    for node in last.values():
        try:
            code = ast.unparse(stripped(node))
        except RecursionError:
            continue
        code = code[: min(room, MAX_CHARACTERS // 5)]
        room -= len(code)
        yield code


@functools.lru_cache(512)  # Short answers recur, and tokenising is slow.
def _winnowed(code: str) -> list[int]:
    grams = _grams(code)
    if len(grams) <= WINDOW:
        return []
    kept, _ = winnow(np.array(grams), WINDOW)
    return kept.tolist()


def _grams(code: str) -> list[int]:
    # copydetect's own hashes are Python's, which change from run to run.
    text, _ = filter_code(code, NAME, "python")
    tokens = text.encode(errors="replace")
    return [zlib.crc32(tokens[start : start + GRAM]) for start in range(len(tokens) - GRAM + 1)]
