"""Reads `--groups`: a row a student, with their group. Canvas's export of a group set is such a file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from autograder.classes import tables
from autograder.classes.roster import Person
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
class Member:
    """`group` is empty for someone who works alone."""

    person: Person
    group: str


def read(path: Path) -> list[Member]:
    table, members = tables.read(path, _members, EXPECTED)
    seen: dict[Person, Member] = {}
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


def _members(table: tables.Table) -> list[Member] | None:
    if table.column(*GROUP) is None:
        return None
    ids = {kind: table.ids(*titles) for kind, titles in IDS.items()}
    names, emails = table.names("name", "student", "full name", "student name"), table.texts("email", "email address")
    groups = next(filter(any, map(table.texts, GROUP)), table.texts(*GROUP))
    members = [
        Member(Person.of(name, {kind: cells[row] for kind, cells in ids.items()}, email), " ".join(group.split()))
        for row, (name, email, group) in enumerate(zip(names, emails, groups, strict=True))
    ]
    return members if any(member.person.name for member in members) else None
