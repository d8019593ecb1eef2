"""What Moodle's grading worksheet knows and its download does not: who is in each team, and when work was handed in."""

from __future__ import annotations

import html
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from autograder.classes.concerns import Concern, Topic
from autograder.classes.downloads import dates
from autograder.classes.downloads.handin import Download, Handin, System
from autograder.classes.identity import names
from autograder.classes.identity.person import Person

GROUP_TITLES = {"group", "gruppe", "groupe", "grupo", "gruppo", "groep", "grupp", "grupa", "группа", "グループ", "小组"}
TIME_TITLE = "last modified (submission)"
QUALIFIED_TITLE = re.compile(r"(?P<stem>.+?)\s*[(（].+[)）]")
LATE = re.compile(r"\b(secs?|mins?|hours?|days?|years?) late\b")
EXTENSION = re.compile(r"Extension granted until:.*?\d:\d\d(\s[AP]M)?", re.IGNORECASE)
NOT_IN_FILE_NAMES = re.compile(r"[&<>\"`|':\\/]")


@dataclass(frozen=True)
class Worksheet:
    """The participants' rows of a grading worksheet. `people` has one for each row."""

    header: list[str]
    rows: list[list[str]]
    people: list[Person]

    def complete(self, download: Download) -> Download:
        """The download, with each team's members in place of its name, and with each hand-in's time."""
        if download.system is not System.MOODLE:
            return download
        handins = self._with_teams(download.handins)
        times = self._cells(self._time_column())
        if times:
            handins = [_with_time(handin, times) for handin in handins]
        statuses = self._cells(self._column({"status"}))
        handins = [_with_status(handin, statuses) for handin in handins]
        return replace(download, handins=handins)

    def _with_teams(self, handins: list[Handin]) -> list[Handin]:
        teams = self._teams(handins)
        if not teams:
            return handins
        groups_called = defaultdict[str, list[str]](list)
        for group in teams:
            for folder in _folder_names(group):
                groups_called[folder].append(group)
        folder_counts = Counter(_plain(handin.people[0].name) for handin in handins)
        participants = {person.id: person for person in self.people}

        completed = []
        for handin in handins:
            author = handin.people[0]
            folder = _plain(author.name)
            groups = groups_called.get(folder, [])
            if len(groups) == 1 and folder_counts[folder] == 1:
                completed.append(replace(handin, people=tuple(teams[groups[0]]), group=groups[0]))
            elif not groups and _is_named_in(participants.get(author.id), author.name):
                completed.append(handin)  # An older Moodle gives each member a folder.
            else:
                completed.append(_of_unknown_team(handin, is_ambiguous=bool(groups)))
        return completed

    def _teams(self, handins: list[Handin]) -> dict[str, list[Person]]:
        """The members of each group. Only the worksheet of a team assignment has that column."""
        teams: dict[str, list[Person]] = {}
        column = self._group_column(handins)
        if column is None:
            return teams
        for person, row in zip(self.people, self.rows, strict=True):
            group = row[column].strip()
            if group:
                teams.setdefault(group, []).append(person)
        return teams

    def _group_column(self, handins: list[Handin]) -> int | None:
        """It is known by its title or, in another language, by holding the names of most of the folders."""
        titled = self._column(GROUP_TITLES)
        if titled is not None:
            return titled
        participants = {person.id: person for person in self.people}
        authors = [handin.people[0] for handin in handins]
        if any(_is_named_in(participants.get(author.id), author.name) for author in authors):
            return None
        own_names = {_plain(person.name) for person in self.people}
        folders = {_plain(author.name) for author in authors} - own_names
        for column in range(len(self.header)):
            counts = Counter(_plain(row[column]) for row in self.rows)
            sizes = [counts[folder] for folder in folders if folder and counts[folder]]
            if 2 * len(sizes) > len(authors) and max(sizes) > 1:
                return column
        return None

    def _cells(self, column: int | None) -> dict[str, str]:
        """A column's cells, by each participant's number."""
        if column is None:
            return {}
        return {person.id: row[column].strip() for person, row in zip(self.people, self.rows, strict=True)}

    def _column(self, titles: set[str]) -> int | None:
        for index, title in enumerate(self._titles()):
            if title in titles:
                return index
        return None

    def _time_column(self) -> int | None:
        in_english = self._column({TIME_TITLE})
        if in_english is not None:
            return in_english
        # In any language, "Last modified (submission)" stands before "Last modified (grade)".
        first_with_stem: dict[str, int] = {}
        for index, title in enumerate(self._titles()):
            match = QUALIFIED_TITLE.fullmatch(title)
            if match and first_with_stem.setdefault(match["stem"], index) != index:
                return first_with_stem[match["stem"]]
        return None

    def _titles(self) -> list[str]:
        return [" ".join(title.casefold().split()) for title in self.header]


def _folder_names(group: str) -> set[str]:
    """What Moodle makes of a group's name. Some versions escape it as HTML first."""
    return {_plain(group), _plain(html.escape(group, quote=False))}


def _plain(name: str) -> str:
    kept = NOT_IN_FILE_NAMES.sub("", names.composed(name))
    return " ".join(kept.replace("_", " ").casefold().split())


def _is_named_in(participant: Person | None, folder: str) -> bool:
    if participant is None or not participant.is_named:
        return False
    return set(names.words(participant.name)) <= set(names.words(folder))


def _of_unknown_team(handin: Handin, is_ambiguous: bool) -> Handin:
    """The hand-in without its number. That is a group's, and would fit a participant only by chance."""
    author = handin.people[0]
    reason = f"The worksheet has no group called {author.name}."
    if is_ambiguous:
        reason = f"Several groups are called {author.name}, so the worksheet does not tell whose this is."
    team = Person(f"{author.name} (group {author.id})" if author.id else author.name)
    return replace(handin, people=(team,), group=author.name, concerns=(*handin.concerns, Concern(Topic.MATCH, reason)))


def _with_time(handin: Handin, times: dict[str, str]) -> Handin:
    texts = [times.get(person.id, "") for person in handin.people]
    written = [text for text in texts if text.strip("-")]
    if not written:  # The worksheet is older than the work.
        return replace(handin, is_time_unread=True)
    submitted = written[0]  # A team's members all have the same.
    time = dates.read(submitted)
    return replace(handin, submitted=submitted, time=time, is_time_unread=time is None)


def _with_status(handin: Handin, statuses: dict[str, str]) -> Handin:
    """With Moodle's own late mark if there is no time, and with any extension that was granted there."""
    for person in handin.people:
        status = statuses.get(person.id, "")
        if handin.time is None and LATE.search(status):
            handin = replace(handin, late=True)
        extension = EXTENSION.search(status)
        if extension:
            reason = f'Moodle says "{extension[0]}". Only an extension in course.toml counts here.'
            handin = replace(handin, concerns=(*handin.concerns, Concern(Topic.LATE, reason)))
    return handin
