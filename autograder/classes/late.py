"""How late each student's work is, and what the policy in `course.toml` takes for that."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from autograder.classes.concerns import Concern, Topic, some_of
from autograder.classes.downloads.handin import Handin
from autograder.classes.roster import Lateness, Student, ids_of
from autograder.course.config import LatePolicy, in_zone, moment
from autograder.course.course import COURSE_FILE, Assignment, Course
from autograder.errors import GradeworkError


@dataclass(frozen=True)
class Deadline:
    """When one assignment is due, and for whom later."""

    due: datetime | None  # Days are counted on the clocks of its zone.
    origin: str  # Of `due`, for a message.
    policy: LatePolicy | None  # The course's. It takes nothing where there is no due time.
    extensions: dict[str, datetime]  # By the id that the instructor typed.
    where: str  # Of the extensions, for a message.
    slip_days: int = 0  # The most that the term can spend on this assignment.

    @classmethod
    def of(cls, assignment: Assignment, flag: str | None) -> Deadline:
        course = assignment.course
        plan = course.plan(assignment.name)
        return cls(
            due=_typed_due(flag, course.config.zone) if flag else plan.due,
            origin="--due" if flag else COURSE_FILE,
            policy=course.config.late,
            extensions=plan.extensions,
            where=f"{course.root / COURSE_FILE}, the extensions of {assignment.name}",
            slip_days=course.config.term.most_slip_days if plan.weight else 0,
        )

    def __str__(self) -> str:
        cost = self.policy.in_words() if self.policy else "no penalty"
        zone = ""
        if self.due and isinstance(self.due.tzinfo, ZoneInfo):
            zone = f", {self.due.tzinfo}"
        return f"{self.due}{zone} (from {self.origin}). Late work: {cost}"

    @property
    def in_force(self) -> LatePolicy | None:
        """The policy, if it applies to this assignment."""
        return self.policy if self.due else None

    def open_until(self) -> datetime | None:
        """The end of the due time and of every extension, if that is still to come."""
        if not self.due:
            return None
        last = max([self.due, *self.extensions.values()])
        return last if last > datetime.now(UTC) else None

    def assess(self, students: list[Student]) -> tuple[list[Student], list[str]]:
        """The students, each with their lateness, and notes on the whole class."""
        extensions, unclaimed = self._extensions_of(students)
        extended_handins = {students[place].handin for place in extensions}
        assessed = []
        for place, student in enumerate(students):
            team_has_extension = student.handin in extended_handins
            lateness = self._lateness(student.handin, extensions.get(place), team_has_extension)
            assessed.append(replace(student, lateness=lateness))
        notes = list(self._about_times(students))
        for typed in unclaimed:
            self._require_harmless(typed, assessed)
            notes.append(f"The extension for {typed} in {COURSE_FILE} fits nobody here, and would change no score.")
        return assessed, notes

    def _extensions_of(self, students: list[Student]) -> tuple[dict[int, datetime], list[str]]:
        """The extensions by each student's place, and the ids of those that fit nobody."""
        ids = ids_of(students)
        extensions: dict[int, datetime] = {}
        unclaimed = []
        for typed, until in self.extensions.items():
            place = ids.find(typed, self.where)
            if place is None:
                unclaimed.append(typed)
            elif extensions.setdefault(place, until) != until:
                raise GradeworkError(f"{self.where}: {students[place].person.label} has two that differ.")
        return extensions, unclaimed

    def _require_harmless(self, typed: str, students: list[Student]) -> None:
        """Stop if an extension that fits nobody may be meant for someone who would lose points without it."""
        at_stake = []
        for student in students:
            if student.lateness.is_extended:
                continue
            with_it = self._lateness(student.handin, self.extensions[typed], team_has_extension=True)
            if with_it.percent < student.lateness.percent:
                at_stake.append(student.person.label)
        if at_stake:
            raise GradeworkError(
                f"{self.where}: the id {typed} fits nobody here, and may be meant for someone who would lose points "
                f"without it: {some_of(at_stake, 10)}. Correct the id. If it is right, give --gradebook, which knows "
                "everyone's ids, or leave that extension out until their work arrives."
            )

    def _lateness(self, handin: Handin, extension: datetime | None, team_has_extension: bool) -> Lateness:
        due = self.due
        if due and extension:
            due = max(due, extension)
        days = None
        hours = None
        doubts = []
        time = handin.time
        if handin.over_limit and handin.over_limit.graded_at:
            time = handin.over_limit.graded_at
        if due and time:
            days = self._days(time, due)
            hours = max(0.0, _after(time, due) / timedelta(hours=1))
            if days and handin.over_limit and not handin.over_limit.graded_at:
                doubts.append(
                    "The time is that of the upload over the limit. The one that counts may have been in time."
                )
            if days and self._has_attempt_in_time(handin, due):
                doubts.append("They also made an attempt in time. The later one counts, with its penalty.")
        elif handin.late and extension:
            days = 0
            doubts.append("It is marked late, and no time shows whether it met their extension. Nothing is taken.")
        elif handin.late:
            days = 1
            doubts.append("It is marked late, with no time, and counts as one day late.")
        elif handin.is_time_unread:
            which = f"Its time, {handin.submitted}, cannot be read" if handin.submitted else "It has no time"
            doubts.append(f"{which}, so it may be late. Nothing is taken.")
        elif handin.late is False:
            days = 0
        if self.policy and self.policy.cuts_off(days or 0):
            doubts.append("It came after the cut-off, and earns nothing.")
        if days and team_has_extension and not extension:
            doubts.append("A partner has an extension, and they have none.")
        lateness = Lateness(days=days, hours=hours, due=due, is_extended=bool(extension))
        if not self.in_force:
            return lateness
        concerns = tuple(Concern(Topic.LATE, doubt) for doubt in doubts)
        return replace(lateness, percent=self.in_force.percent(days or 0), concerns=concerns)

    def _has_attempt_in_time(self, handin: Handin, due: datetime) -> bool:
        times = [attempt.time for attempt in handin.attempts if attempt.time]
        return any(self._days(time, due) == 0 for time in times)

    def _days(self, time: datetime, due: datetime) -> int:
        grace = timedelta(minutes=self.policy.grace_minutes if self.policy else 0)
        if _after(time, due) <= grace:
            return 0
        # A day ends when the clocks show the due time again, so it has 23 or 25 hours when they change.
        on_the_clocks = _on_clocks_of(due, time).replace(tzinfo=None) - due.replace(tzinfo=None)
        days = (on_the_clocks - grace) / timedelta(days=1)
        return max(1, math.ceil(days))

    def _about_times(self, students: list[Student]) -> Iterator[str]:
        handins = [student.handin for student in students if student.handin.path]
        times = [handin.time for handin in handins if handin.time]
        has_late_marks = any(handin.late is not None for handin in handins)
        if not self.due:
            if self.policy:
                yield f"{COURSE_FILE} has a late policy but no due time for this assignment, so nothing is taken."
        elif not times and self.policy and has_late_marks:
            yield "This download holds no times, so its own late mark is used. Marked work counts as one day late."
        elif not times:
            yield f"The due time of {self.origin} changed nothing: this download holds no times."
        elif not all(time.tzinfo for time in times):
            zone = self.due.tzinfo
            yield f"This download's times have no time zone. They were taken to be in that of {self.origin}, {zone}."
        elif self.policy and len(times) < len(handins):
            yield "Some submissions have no time, and count as on time. Their hours_late in grades.csv is empty."


def stamp(course: Course, assignment: str, has_typed_due: bool) -> str:
    """Tells whether a run had the times that course.toml has now. Its zone bears on a time from --due as well."""
    of_plan = course.plan(assignment).stamp
    if has_typed_due and course.config.zone:
        return f"{of_plan} {course.config.zone}"
    return of_plan


def _on_clocks_of(due: datetime, time: datetime) -> datetime:
    """A time without a zone is taken to be on those clocks already."""
    if not time.tzinfo:
        return time.replace(tzinfo=due.tzinfo)
    return time.astimezone(due.tzinfo)


def _after(time: datetime, due: datetime) -> timedelta:
    """The time that really passed. Python would subtract two times of one zone by their clocks."""
    return _on_clocks_of(due, time).astimezone(UTC) - due.astimezone(UTC)


def _typed_due(text: str, zone: str | None) -> datetime:
    try:
        return in_zone(moment(text), zone)
    except ValueError as error:
        raise GradeworkError(f"--due: {error}.") from None
