"""Finds the pairs of submissions whose own code is nearly the same."""

from __future__ import annotations

from array import array
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from autograder.classes.fingerprints import Fingerprinter
from hwkit.core.loading.statements import Statement
from hwkit.core.loading.submissions import Submission

ENOUGH = 25  # A file with fewer fingerprints holds too little work to compare.
ALIKE = 0.8
MAX_PAIRS = 5000  # Past this many, only each submission's closest match is added.

Whose = TypeVar("Whose")


@dataclass(eq=False)
class SameCode(Generic[Whose]):
    """Everyone whose code has exactly these fingerprints. They are compared as one, however many they are."""

    members: list[Whose] = field(default_factory=list)
    earlier: list[str] = field(default_factory=list)  # Whose it was in an earlier term, and where to find it.
    is_reference: bool = False


@dataclass(frozen=True)
class Match(Generic[Whose]):
    """Code of this term, other code that it is like, and the share of their fingerprints that they have in common."""

    one: SameCode[Whose]
    other: SameCode[Whose]
    share: float

    @property
    def percent(self) -> int:
        """Rounded down, so that 100 means the same."""
        return int(100 * self.share + 1e-9)


@dataclass(frozen=True)
class Matches(Generic[Whose]):
    """Some matches, the likest first."""

    listed: list[Match[Whose]]
    total: int  # More than are listed, if there are over MAX_PAIRS.


class Copies(Generic[Whose]):
    """The near-copies among the submissions that were added. The order of adding them makes no difference."""

    def __init__(self, stubs: str, reference: str) -> None:
        self.left_out: dict[Whose, str] = {}  # What was not compared, or only in part, and why.
        self._fingerprinter = Fingerprinter(stubs)
        self._codes: list[SameCode[Whose]] = []
        self._numbers: dict[bytes, int] = {}  # Each code's place in that list, by its sorted fingerprints.
        self._holders: dict[int, array[int]] = {}  # The numbers of the codes that have each fingerprint.
        self._sizes = array("i")
        self._code_of(self._fingerprints(Submission("", reference, {}))).is_reference = True

    def add_earlier(self, where: str, work: Submission) -> None:
        fingerprints = self._fingerprints(work)
        if len(fingerprints) >= ENOUGH:
            self._code_of(fingerprints).earlier.append(where)

    def add(self, whose: Whose, work: Submission | None) -> None:
        if not work:
            self.left_out[whose] = "No answer file."
            return
        statements = self._fingerprinter.statements(work)
        fingerprints = self._fingerprinter.of(statements)
        if len(fingerprints) < ENOUGH:
            self.left_out[whose] = "Too little code of their own that Python can read."
            return
        broken = _broken_names(statements)
        if broken:
            self.left_out[whose] = f"A syntax error in {', '.join(broken[:10])}. The rest was compared."
        self._code_of(fingerprints).members.append(whose)

    @property
    def identical(self) -> list[SameCode[Whose]]:
        """Each code that several handed in, the commonest first."""
        shared = [code for code in self._codes if len(code.members) > 1]
        return sorted(shared, key=lambda code: -len(code.members))

    def to_reference(self) -> Matches[Whose]:
        return self._matches([code.is_reference for code in self._codes], is_mutual=False)

    def to_earlier(self) -> Matches[Whose]:
        return self._matches([bool(code.earlier) for code in self._codes], is_mutual=False)

    def to_each_other(self) -> Matches[Whose]:
        """The pairs that are not `identical`."""
        return self._matches([bool(code.members) for code in self._codes], is_mutual=True)

    def _matches(self, wanted: list[bool], is_mutual: bool) -> Matches[Whose]:
        """Those of this term's codes with the `wanted` ones. If they are mutual, each pair is listed once."""
        is_wanted = np.array(wanted)
        likest: list[tuple[float, int, int]] = []  # Each is a share, and the numbers of two codes.
        closest = []
        least = ALIKE  # What it takes to be among the likest.
        total = 0
        for packed, number in self._numbers.items():
            if not self._codes[number].members:
                continue
            shares = self._shares(packed) * is_wanted
            if is_mutual:
                shares[number] = 0
            best = int(shares.argmax())
            if shares[best] < ALIKE:
                continue
            ends = sorted([number, best]) if is_mutual else [number, best]
            closest.append((float(shares[best]), ends[0], ends[1]))
            if is_mutual:
                shares[:number] = 0
            total += int(np.count_nonzero(shares >= ALIKE))
            likest += [(float(shares[other]), number, int(other)) for other in np.flatnonzero(shares >= least)]
            if len(likest) > 2 * MAX_PAIRS:
                likest = sorted(likest, key=_rank)[:MAX_PAIRS]
                least = float(np.nextafter(likest[-1][0], 2))

        kept = {*sorted(likest, key=_rank)[:MAX_PAIRS], *closest}
        listed = [Match(self._codes[one], self._codes[other], share) for share, one, other in sorted(kept, key=_rank)]
        return Matches(listed, total)

    def _shares(self, packed: bytes) -> np.ndarray:
        """What these fingerprints have in common with each code's. Only codes that hold one of them are visited."""
        mine = np.frombuffer(packed, np.uint32).tolist()
        holders = b"".join(self._holders[fingerprint] for fingerprint in mine)
        common = np.bincount(np.frombuffer(holders, np.intc), minlength=len(self._codes))
        return 2 * common / (len(mine) + np.array(self._sizes))

    def _fingerprints(self, work: Submission) -> set[int]:
        return self._fingerprinter.of(self._fingerprinter.statements(work))

    def _code_of(self, fingerprints: set[int]) -> SameCode[Whose]:
        packed = np.array(sorted(fingerprints), np.uint32).tobytes()
        if packed not in self._numbers:
            number = len(self._codes)
            self._numbers[packed] = number
            self._codes.append(SameCode())
            self._sizes.append(len(fingerprints))
            for fingerprint in fingerprints:
                self._holders.setdefault(fingerprint, array("i")).append(number)
        return self._codes[self._numbers[packed]]


def _rank(match: tuple[float, int, int]) -> tuple[float, int, int]:
    share, one, other = match
    return -share, one, other


def _broken_names(statements: list[Statement]) -> list[str]:
    names: set[str] = set()
    for statement in statements:
        if statement.error:
            names.update(statement.binds)
    return sorted(names)
