"""Groups submissions whose own code is nearly the same, by copydetect's tokens and winnowing."""

from __future__ import annotations

import ast
import functools
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from copydetect.utils import filter_code, winnow

from autograder.judge.solution import stripped
from hwkit.core.loading import source
from hwkit.core.loading.statements import Statement
from hwkit.core.loading.submissions import Submission

GRAM, WINDOW = 25, 6  # Characters of tokenised code in one fingerprint, and one kept from each such window.
ENOUGH = 25  # A file with fewer fingerprints holds too little work to compare.
ALIKE = 0.8
MAX_CHARACTERS = 100_000  # Of one submission, since tokenising is slow.
NAME = "answers.py"
MAX_GROUPS_PER_FINGERPRINT = 30  # Keeps the time linear. A fingerprint so common tells nothing.


class _Index:
    """Sets of fingerprints, by the number that `add` gives them."""

    def __init__(self) -> None:
        self._sets = list[bytes]()
        self._holders = defaultdict[int, list[int]](list)

    def add(self, fingerprints: set[int]) -> int:
        for fingerprint in fingerprints:
            if len(self._holders[fingerprint]) < MAX_GROUPS_PER_FINGERPRINT:
                self._holders[fingerprint].append(len(self._sets))
        self._sets.append(np.array(list(fingerprints), np.uint32).tobytes())
        return len(self._sets) - 1

    def alike(self, mine: set[int], first: tuple[int, ...] = ()) -> Iterator[tuple[int, float]]:
        """Of `first` and the likeliest others, each that is alike, with the share in common."""
        votes = Counter(number for fingerprint in mine for number in self._holders.get(fingerprint, ()))
        for number in dict.fromkeys([*first, *(number for number, _ in votes.most_common(3))]):
            theirs = set(np.frombuffer(self._sets[number], np.uint32).tolist())
            if (share := 2 * len(mine & theirs) / (len(mine) + len(theirs))) >= ALIKE:
                yield number, share


class Copies:
    """Each file is compared with the first of each group so far. The reference founds the first group.

    `left_out` says, by key, what was not compared and why. `like_earlier` holds a key, the closest of the earlier
    terms' files, and their share.
    """

    def __init__(self, stubs: str, reference: str) -> None:
        self.left_out = dict[int, str]()
        self._given = set(_definitions(source.split(stubs, NAME)))
        self._boilerplate = set(_grams("\n".join(sorted(self._given))))
        self.like_earlier = list[tuple[int, str, float]]()
        self._firsts, self._earlier, self._places = _Index(), _Index(), dict[int, str]()
        # Each member's key, and its share of fingerprints in common with the group's first.
        self._groups = {self._firsts.add(self._fingerprints(source.split(reference, NAME))): list[tuple[int, float]]()}

    def add_earlier(self, where: str, work: Submission) -> None:
        """Before any of this term's."""
        self._places[self._earlier.add(self._fingerprints(list(_statements(work))))] = where

    def add(self, key: int, work: Submission | None) -> None:
        statements = list(_statements(work)) if work else []
        mine = self._fingerprints(statements)
        if broken := sorted({name for statement in statements if statement.error for name in statement.binds}):
            self.left_out[key] = f"A syntax error in {', '.join(broken[:10])}. The rest was compared."
        if len(mine) < ENOUGH:
            self.left_out[key] = "Too little code of their own that Python can read." if work else "No answer file."
            return
        if closest := max(self._earlier.alike(mine), key=lambda found: found[1], default=None):
            self.like_earlier.append((key, self._places[closest[0]], closest[1]))
        number, share = next(self._firsts.alike(mine, (0,)), None) or (self._firsts.add(mine), 1.0)
        self._groups.setdefault(number, []).append((key, share))

    @property
    def like_reference(self) -> list[tuple[int, float]]:
        return self._groups[0]

    @property
    def like_each_other(self) -> list[list[tuple[int, float]]]:
        return [members for number, members in self._groups.items() if number and len(members) > 1]

    def _fingerprints(self, statements: list[Statement]) -> set[int]:
        own = (code for code in _definitions(statements) if code not in self._given)
        return set[int]().union(*map(_winnowed, own)) - self._boilerplate


def _statements(work: Submission) -> Iterator[Statement]:
    """Those of the answer file, after those of the helpers that it imports."""
    own = source.split(work.text, NAME, work.cells)
    for package in dict.fromkeys(statement.package for statement in own):
        yield from source.split(work.helpers.get(f"{package}.py", b"").decode("utf-8-sig", "replace"), NAME)
    yield from own


def _definitions(statements: list[Statement]) -> Iterator[str]:
    """The last definition of each name, without docstrings and annotations, which come with the stubs."""
    room = MAX_CHARACTERS
    for node in {each.binds: each.node for each in statements if each.is_definition and each.node}.values():
        with suppress(RecursionError):
            code = ast.unparse(stripped(node))[: min(room, MAX_CHARACTERS // 5)]
            room -= len(code)
            yield code


@functools.lru_cache(512)  # Short answers recur, and tokenising is slow.
def _winnowed(code: str) -> list[int]:
    grams = _grams(code)
    return winnow(np.array(grams), WINDOW)[0].tolist() if len(grams) > WINDOW else []


def _grams(code: str) -> list[int]:
    # copydetect's own hashes are Python's, which change from run to run.
    tokens = filter_code(code, NAME, "python")[0].encode(errors="replace")
    return [zlib.crc32(tokens[start : start + GRAM]) for start in range(len(tokens) - GRAM + 1)]
