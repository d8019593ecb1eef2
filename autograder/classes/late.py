"""How late each student's work is, and what the policy in `course.toml` takes for that."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from autograder.classes.roster import Concern, Handin, Lateness, Student, Topic, by_submission, ids_of
from autograder.course.config import LatePolicy
from autograder.course.course import COURSE_FILE, Assignment
from autograder.errors import GradeworkError


@dataclass(frozen=True)
class Deadline:
    """One assignment's. `policy` is the course's, and takes nothing where there is no due time."""

    due: datetime | None
    origin: str
    policy: LatePolicy | None
    extensions: dict[str, datetime]
    where: str  # Of the extensions, for a message.

    @classmethod
    def of(cls, assignment: Assignment, flag: str | None) -> Deadline:
        plan, course = assignment.course.plan(assignment.name), assignment.course
        due, origin = (_moment(flag), "--due") if flag else (plan.due, COURSE_FILE)
        where = f"{course.root / COURSE_FILE}, the extensions of {assignment.name}"
        return cls(due, origin, course.config.late, plan.extensions, where)

    @property
    def in_force(self) -> LatePolicy | None:
        return self.policy if self.due else None

    def __str__(self) -> str:
        cost = self.policy.in_words() if self.policy else "no penalty"
        return f"{self.due} (from {self.origin}). Late work: {cost}"

    def assess(self, students: list[Student]) -> tuple[dict[int, Lateness], list[str]]:
        """By each student's `id()`, and notes on the whole class."""
        ids, extended, notes = ids_of(students), dict[int, datetime](), list(self._about_times(students))
        for typed, until in self.extensions.items():
            if (index := ids.find(typed, self.where)) is None:
                # Not an error: they may have handed in nothing yet, and then only a gradebook knows them.
                notes.append(f"The extension for {typed} in {COURSE_FILE} fits nobody here. Is that id right?")
            elif extended.setdefault(id(students[index]), until) != until:
                raise GradeworkError(f"{self.where}: {students[index].person.label} has two that differ.")
        found = dict[int, Lateness]()
        for team in by_submission(students):
            shared = any(id(student) in extended for student in team)
            found |= {id(student): self._of(student.handin, extended.get(id(student)), shared) for student in team}
        return found, notes

    def _of(self, handin: Handin, extension: datetime | None, team_has_one: bool) -> Lateness:
        due, policy, doubts = self.due and max(self.due, extension or self.due), self.in_force, list[str]()
        if not (due and handin.time):
            if policy and handin.late and extension:
                doubts.append("It is marked late, and no time shows whether it met their extension. Nothing is taken.")
            elif policy and handin.late:
                doubts.append("It is marked late, with no time, and counts as one day late.")
            days, hours = None if handin.late is None else int(handin.late and not extension), None
        else:
            days, hours = self._days(handin.time, due), max(0.0, _after(handin.time, due) / timedelta(hours=1))
            if policy and days and any(each.time and not self._days(each.time, due) for each in handin.attempts):
                doubts.append("They also made an attempt in time. The later one counts, with its penalty.")
        if policy and days and team_has_one and not extension:
            doubts.append("A partner has an extension, and they have none.")
        concerns = tuple(Concern(Topic.LATE, doubt) for doubt in doubts)
        return Lateness(days, hours, policy.percent(days or 0) if policy else 0, due, bool(extension), concerns)

    def _days(self, time: datetime, due: datetime) -> int:
        grace = timedelta(minutes=self.policy.grace_minutes if self.policy else 0)
        return max(0, math.ceil((_after(time, due) - grace) / timedelta(days=1)))

    def _about_times(self, students: list[Student]) -> Iterator[str]:
        handins = [student.handin for student in students if student.handin.path]
        times = [handin.time for handin in handins if handin.time]
        if not self.due:
            if self.policy:
                yield f"{COURSE_FILE} has a late policy but no due time for this assignment, so nothing is taken."
        elif not times and self.policy and any(handin.late is not None for handin in handins):
            yield "This download holds no times, so its own late mark is used. Marked work counts as one day late."
        elif not times:
            yield f"The due time of {self.origin} changed nothing: this download holds no times."
        elif not all(time.tzinfo for time in times):
            zone = self.due.tzname()
            yield f"This download's times have no time zone. They were taken to be in that of {self.origin}, {zone}."
        elif self.policy and len(times) < len(handins):
            yield "Some submissions have no time, and count as on time. Their hours_late in grades.csv is empty."


def penalty(points: float, percent: float) -> float:
    return round(points * percent / 100, 2)


def _after(time: datetime, due: datetime) -> timedelta:
    return (time if time.tzinfo else time.replace(tzinfo=due.tzinfo)) - due


def _moment(text: str) -> datetime:
    try:
        if (moment := datetime.fromisoformat(text)).tzinfo:
            return moment
    except ValueError:
        pass
    raise GradeworkError("--due needs a date, a time and its offset from UTC, such as 2027-02-01T23:59-05:00.")
