"""The search for at most two small edits with which an answer passes the public cases, or most of them.

It is bounded by a count of runs, in an order that depends only on the answer, its docstring and the public cases.
So it comes to the same end on any machine. Single edits come first, the likeliest first. Then the few that brought
the answer nearest to right are followed up with a second.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from hwkit.core.mending.answer import Answer
from hwkit.core.mending.batches import Reading
from hwkit.core.mending.bench import Bench, CutShort, Runs
from hwkit.core.mending.edits import Edit, edits
from hwkit.core.mending.patches import Patch
from hwkit.core.mending.sieve import Sieve
from hwkit.core.model.conditions import Condition
from hwkit.core.model.result import Result
from hwkit.core.model.scoring import deductions
from hwkit.core.running.trial import Trial

# These are ranks of edits, and the runs that each stage may use.
LIKELY = range(3)
UNLIKELY = range(3, 9)
LIKELY_RUNS = 800
UNLIKELY_RUNS = 800
SECOND_RUNS = (300, 120, 80)  # For each lead, the best first.
CHANCE_LOSS = 0.8  # Leads that end in a greater loss may have mended their cases by chance.
MAX_TRIALS = 8  # Of mended answers, on all the public cases.
MAX_GUESSES = 30  # Further trials, where only a property fails, so that no value is known to be the right one.
MAX_RESULTS = 24  # On which an edit is run before it gets a trial.
BATCH = 16
SUPPLY_FACTOR = 2  # An edit that supplies half of the answer costs all the points.


@dataclass(frozen=True)
class Found:
    """A mended answer, and how it did on the public cases."""

    patches: list[Patch]
    lines: list[int]
    edits: int
    cost: float  # Of the edits.
    when: list[Condition]  # Under which it is still wrong.
    sides: dict[int, str] = field(default_factory=dict)  # Of lines that stay as they are, where a statement is added.

    @property
    def loss(self) -> float:
        return round(self.cost + sum(condition.cost for condition in self.when), 6)


@dataclass(frozen=True)
class _Made:
    """An edit that is in force: where it is, and how many words it supplies."""

    function: str
    lines: list[int]
    supplied: int
    side: str = ""  # As `Edit.side`.


@dataclass(frozen=True)
class _Lead:
    """An edit that brings the answer nearer to right, and a result that it still fails."""

    function: str
    edit: Edit
    failing: Result
    reading: Reading  # Of that result.
    failures: int  # How many of the results it fails, as far as is known.
    mends_a_case: bool = False

    @property
    def is_named(self) -> bool:
        """Whether it mends the name of which the exception complains."""
        return self.edit.rank == 0


class _Done(Exception):
    """Ends a search that has found an answer which passes every public case."""


@dataclass
class Search:
    """The search for one answer's mend. `best` is the one that loses least so far."""

    answer: Answer
    trial: Trial
    bench: Bench
    best: Found | None = None
    is_cut_short: bool = False
    _made: list[_Made] = field(default_factory=list)
    _reached: list[str] = field(default_factory=list)  # The editable functions that the answer is seen to come to.
    _trials: int = 0
    _guessed: set[float] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._runs = Runs(self.bench)
        self._results = _telling_first(self.trial)
        self._scope = self.answer.scope(self._results)
        self._sieve = Sieve({})

    def run(self) -> None:
        try:
            with suppress(_Done, RecursionError):  # Code may be nested too deeply to walk.
                if self.answer.loaded.is_broken(self.answer.question.name):
                    self._after_a_syntax_error()
                elif self._results and self.answer.has_work:
                    self._from_the_start()
        except CutShort:
            self.is_cut_short = True

    def _from_the_start(self) -> None:
        failing = self._results[0]
        before = self._as_it_stands(failing)
        if before.is_right:  # The fault lies in state or in chance.
            return
        leads = self._try_edits(failing, before, LIKELY, LIKELY_RUNS)
        if not any(lead.mends_a_case or lead.is_named for lead in leads):
            leads += self._try_edits(failing, before, UNLIKELY, UNLIKELY_RUNS)
            self._follow_up(leads)
            return
        self._follow_up(leads)
        if self.best is None or self.best.loss > CHANCE_LOSS:
            self._try_edits(failing, self._as_it_stands(failing), UNLIKELY, UNLIKELY_RUNS)

    def _follow_up(self, leads: list[_Lead]) -> None:
        for lead, most_runs in zip(_best_first(leads), SECOND_RUNS, strict=False):
            with self._in_force(lead.function, lead.edit):
                if lead.mends_a_case:
                    self._give_a_trial()
                self._try_a_second_edit(lead.failing, most_runs)

    def _after_a_syntax_error(self) -> None:
        first = None
        for answer in self.answer.repaired():
            if not answer.has_work or not self._results:
                return
            first = first or answer
            self._take_up(answer)
            if self._as_it_stands(self._results[0]).is_right:
                self._give_a_trial()
        if first:
            self._take_up(first)
            self._try_a_second_edit(self._results[0], SECOND_RUNS[0])

    def _take_up(self, repaired: Answer) -> None:
        self.answer = repaired
        self._scope = repaired.scope(self._results)
        self._made = [_Made(name, [line], supplied=1) for name, line in repaired.repairs.items()]

    def _try_a_second_edit(self, failing: Result, most_runs: int) -> None:
        before = self._as_it_stands(failing)
        if before.is_right:
            return
        if self.best and self.best.loss <= 2 * self.answer.manifest.slip_cost < 1:
            return  # Two edits would cost more.
        leads = self._try_edits(failing, before, LIKELY, most_runs)
        for lead in _best_first(leads)[:1]:
            if lead.mends_a_case:
                with self._in_force(lead.function, lead.edit):
                    self._give_a_trial()

    def _as_it_stands(self, result: Result) -> Reading:
        """Run the answer with the edits that are in force. That shows which edits are worth a run."""
        editable = self.answer.editable
        self._sieve = Sieve({name: self.answer.functions[name] for name in editable})
        with self._sieve.noting.applied():
            patches = self.answer.patches(self.answer.functions, counting=True)
        reading = self._runs.first(result, patches)
        self._sieve.learn(reading)
        reached = {*self._reached, *reading.reached.split()}
        self._reached = [name for name in editable if name in reached]
        return reading

    def _try_edits(self, failing: Result, before: Reading, ranks: range, most_runs: int) -> list[_Lead]:
        """Try one more edit of these ranks. Returns the leads, unless an edit passes everything."""
        patches = self.answer.patches(self.answer.functions, counting=True)
        waiting = self._edits(before, ranks)
        leads = []
        last_run = self._runs.count + most_runs
        while self._runs.count < last_run and (batch := list(itertools.islice(waiting, BATCH))):
            tried = []
            for function, edit in batch:
                with edit.applied():
                    patch = self.answer.patch(function, counting=True)
                if patch:
                    tried.append((function, edit, patch))
            readings = self._runs.each(failing, patches, [patch for _, _, patch in tried])
            for (function, edit, patch), reading in zip(tried, readings, strict=True):
                if reading.is_right:
                    leads += self._look_closer(function, edit, [*patches, patch])
                    continue
                if self._is_worth_a_guess(failing, reading, before):
                    with self._in_force(function, edit):
                        self._give_a_trial(is_guess=True)
                # A line may hold two faults, so a mended name counts though the line still raises.
                is_renamed = edit.rank == 0 and reading.exception != before.exception and reading.line == before.line
                if is_renamed or reading.remoteness < before.remoteness:
                    leads.append(_Lead(function, edit, failing, reading, failures=len(self._results)))
        return leads

    def _edits(self, before: Reading, ranks: range) -> Iterator[tuple[str, Edit]]:
        """The edits of each function, the likeliest first. Those on the line that raises are likelier.

        If only the numbers of the result are wrong, so is a lost term or factor.
        """
        scope = replace(
            self._scope,
            last_rank=ranks[-1],
            exception=before.exception,
            unknown=before.unknown,
            near=[name for name in before.near.split() if name.isidentifier()],
        )
        found = []
        for name in self._reached:
            found += [(name, edit) for edit in edits(self.answer.functions[name], scope, ranks)]

        def likeliest_first(pair: tuple[str, Edit]) -> float:
            _, edit = pair
            if self._sieve.has_right_form and edit.rank in UNLIKELY and edit.is_arithmetic:
                return edit.rank - 1.5
            if before.line in edit.lines:
                return edit.rank - 1.5
            if before.line and min(edit.lines) > before.line:
                return edit.rank + 1.5
            return edit.rank

        found.sort(key=likeliest_first)
        return (pair for pair in found if self._sieve.keeps(*pair))

    def _look_closer(self, function: str, edit: Edit, patches: list[Patch]) -> list[_Lead]:
        """Run an edit that mends one result on the others. It is a lead if it mends more results than it breaks."""
        failed_before = sum(result.has_failed for result in self._results)
        failing: list[Result] = []
        nearest = Reading()
        for result in self._results[1:] + self._results[:1]:
            if not result.is_check:
                continue
            reading = self._runs.again(result, patches)
            if not reading.is_right:
                nearest = nearest if failing else reading
                failing.append(result)
            if len(failing) >= failed_before:
                return []
        if not failing:
            with self._in_force(function, edit):
                self._give_a_trial()
            return []
        # An edit that fails most of what failed before has passed one result by chance.
        mends_a_case = 3 * len(failing) <= 2 * failed_before
        return [_Lead(function, edit, failing[0], nearest, failures=len(failing), mends_a_case=mends_a_case)]

    def _is_worth_a_guess(self, failing: Result, reading: Reading, before: Reading) -> bool:
        """Whether an edit gives a new value of the right form, where a right value need not be the reference's."""
        if failing.is_check or not reading.has_value or reading.malformed or len(self._guessed) >= MAX_GUESSES:
            return False
        if reading.mixture == before.mixture or reading.mixture in self._guessed:
            return False
        self._guessed.add(reading.mixture)
        return True

    @contextmanager
    def _in_force(self, function: str, edit: Edit) -> Iterator[None]:
        """Within this block the edit is made, and is paid for."""
        before = self.answer.words([function])
        side = edit.side
        with edit.applied():
            new: Counter[str] = self.answer.words([function]) - before
            supplied = max(1, new.total() // len(edit.replacements))
            self._made.append(_Made(function, edit.lines, supplied, side))
            try:
                yield
            finally:
                self._made.pop()

    def _give_a_trial(self, is_guess: bool = False) -> None:
        """Score the answer with the edits that are in force, on the public cases, in a fresh process."""
        size = max(1, self.answer.size(self._reached))
        shares = [SUPPLY_FACTOR * made.supplied / size for made in self._made]
        if sum(shares) >= 1 or (self._trials >= MAX_TRIALS and not is_guess):
            return
        if not is_guess:
            self._trials += 1
        functions = dict.fromkeys(made.function for made in self._made)
        patches = self.answer.patches(functions, counting=False)
        trial = self._runs.trial(patches, until_wrong=is_guess)
        when = [] if is_guess else deductions(trial.question, trial.results)
        if trial.has_failed and not when:
            return
        lines: set[int] = set()
        for made in self._made:
            lines.update(made.lines)
        cost = sum(max(self.answer.manifest.slip_cost, round(share, 1)) for share in shares)
        changed = {line for made in self._made if not made.side for line in made.lines}
        sides = {line: made.side for made in self._made for line in made.lines if line not in changed}
        found = Found(patches, sorted(lines), edits=len(shares), cost=round(cost, 6), when=when, sides=sides)
        if self.best is None or found.loss < self.best.loss or (not when and self.best.loss >= 1):
            self.best = found
        if not when:
            raise _Done


def _best_first(leads: list[_Lead]) -> list[_Lead]:
    """The leads in the order in which they are followed up. Of those that come to the same, only the first is kept."""

    def rank(lead: _Lead) -> tuple[float, ...]:
        return lead.failures, not lead.is_named, *lead.reading.remoteness

    distinct: dict[tuple[float, ...], _Lead] = {}
    for lead in sorted(leads, key=rank):
        distinct.setdefault((lead.failures, *lead.reading.remoteness), lead)
    return list(distinct.values())


def _telling_first(trial: Trial) -> list[Result]:
    """The results to run edits on. The failures come first, and among them the ordinary comparisons."""

    def rank(result: Result) -> tuple[bool, ...]:
        return not result.has_failed, not result.is_check, not result.is_ordinary, not result.is_random

    usable = [result for result in trial.results if result.probe and result.expected]
    ranked = sorted((result for result in usable if result.is_check or result.has_failed), key=rank)
    if not ranked or not ranked[0].has_failed:
        return []
    return ranked[:MAX_RESULTS]
