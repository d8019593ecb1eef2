"""Reads `--groups`: a row a student, with their group. Canvas's export of a group set is such a file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from autograder.classes import tables
from autograder.classes.identity.person import Person
from autograder.errors import GradeworkError

GROUP = ("group name", "group", "team", "team name", "group code", "canvas group id", "group id")
IDS = {
    "canvas": ("canvas user id", "canvas id"),
    "": ("id", "member"),
    "sis": ("user id", "sis user id", "student id", "sid", "id number", "org defined id"),
    "login": ("login id", "sis login id", "login", "username"),
}
EXPECTED = "It needs a row a student, with a column called group and one called id, username, email or name."


@dataclass(frozen=True)
class GroupMember:
    """A row of the groups file."""

    person: Person
    group: str  # Empty for someone who works alone.


def read(path: Path) -> list[GroupMember]:
    table, members = tables.read(path, _members, EXPECTED)
    seen: dict[Person, GroupMember] = {}
    for line, member in zip(table.lines, members, strict=True):
        if not member.person.name and member.group:
            continue  # A group that nobody has joined.
        if not member.person.name:
            raise GradeworkError(f"{path}, line {line} names neither a student nor a group.")
        first = seen.setdefault(member.person, member)
        if first.group.casefold() != member.group.casefold():
            groups = f"{first.group or 'no group'} and in {member.group or 'no group'}"
            raise GradeworkError(f"{path}, line {line}: {member.person.label} is in {groups}.")
    if not any(member.group for member in seen.values()):
        raise GradeworkError(f"{path} puts nobody in a group. {EXPECTED}")
    return list(seen.values())


def _members(table: tables.CsvTable) -> list[GroupMember] | None:
    if table.column(*GROUP) is None:
        return None
    people = table.people(
        names=table.names("name", "student", "full name", "student name"),
        ids={kind: table.ids(*titles) for kind, titles in IDS.items()},
        emails=table.texts("email", "email address"),
    )
    if not any(person.name for person in people):
        return None
    groups = _groups(table)
    return [GroupMember(person, " ".join(group.split())) for person, group in zip(people, groups, strict=True)]


def _groups(table: tables.CsvTable) -> list[str]:
    """The cells of the first column of groups that is not empty."""
    for title in GROUP:
        cells = table.texts(title)
        if any(cells):
            break
    return cells
