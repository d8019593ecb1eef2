"""Finds the rows of a gradebook that an earlier run's grades belong to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from autograder.classes.identity.matching import Directory
from autograder.classes.identity.person import Person
from autograder.classes.output.record import StoredGrade


def seat_grades(people: Sequence[Person], grades: list[StoredGrade]) -> dict[int, StoredGrade]:
    """The grades by seat. One that fits no row for sure, or the same row as another, is left out."""
    if not grades:
        return {}
    matches = Directory(people, "the gradebook").find_all([_with_all_keys(grade) for grade in grades])
    claims = Counter(match.seat for match in matches)
    seated = {}
    for grade, match in zip(grades, matches, strict=True):
        if match.seat is not None and claims[match.seat] == 1:
            seated[match.seat] = grade
    return seated


def _with_all_keys(grade: StoredGrade) -> Person:
    ids = {kind: value for kind, value in grade.keys if kind != "email"}
    return Person.of(grade.name, ids, grade.email)
