"""The class report: first what needs a person, then the mistakes, then the scores."""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict

from autograder.classes.concerns import Topic
from autograder.classes.downloads.handin import Fate
from autograder.classes.grades import Grade, names_of
from autograder.classes.grading import GradedClass
from autograder.classes.inputs import Inputs
from autograder.classes.numbers import written
from autograder.classes.output.difficulty import hardest_first
from autograder.classes.output.record import StoredGrade
from autograder.classes.roster import by_handin
from autograder.templating import render
from hwkit.core.model.manifest import Manifest, Question

BINS = 10
Team = list[Grade]
HEADINGS = {
    Topic.ERROR: "Grader errors: no score yet",
    Topic.MATCH: "Doubtful matches",
    Topic.GRADEBOOK: "Not entered in the gradebook, or not in full",
    Topic.BY_HAND: "Grades entered by hand",
    Topic.LIMIT: "Over the limit on submissions",
    Topic.LATE: "Late work to check",
    Topic.ADJUSTED: "Adjustments to check",
    Topic.PUBLIC_ONLY: "Right only on the public tests",
    Topic.REFUSED: "Refused: nothing to grade",
    Topic.ZERO: "Zeros",
    Topic.FILES: "Ignored files",
    Topic.DOUBT: "Other doubts",
    Topic.TIME: "Time-outs",
    Topic.BANNED: "Banned calls",
}


def page(inputs: Inputs, graded: GradedClass, has_written: bool) -> bytes:
    """Mistakes and scores are counted by submission, so a group counts once."""
    manifest = inputs.manifest
    team_of = by_handin(graded.grades)
    teams = sorted(team_of.values(), key=lambda team: team[0].name.casefold())
    with_points = [team for team in teams if team[0].summary.points]
    scores = [team[0].score for team in teams if team[0].score is not None]
    bins = _bins(scores, inputs.out_of)
    fates = Counter(file.fate for file, _ in graded.files)
    worth = {question.name: question.points for question in manifest.questions}
    content = render(
        "report.html",
        title=f"{manifest.title}: class report",
        inputs=inputs,
        graded=graded,
        manifest=manifest,
        names_of=names_of,
        number=written,
        as_sentence=as_sentence,
        team_of=team_of,
        has_written=has_written,
        statuses=Counter(grade.status for grade in graded.grades).most_common(),
        fates=[(fate, fates[fate]) for fate in Fate if fates[fate]],
        failing={suspect.question: _failing(suspect.question, teams) for suspect in graded.suspects},
        concerns=_concerns(teams),
        mistakes=_mistakes(teams),
        mean=statistics.fmean(scores) if scores else None,
        median=statistics.median(scores) if scores else None,
        bins=bins,
        tallest=max(1, *(count for _, _, count in bins)),
        questions=hardest_first(worth, [StoredGrade.of(grade) for grade in graded.grades]),
        course_name=inputs.assignment.course.config.name,
        rankings=_rankings(manifest, with_points),
        changed_by_staff=[grade for grade in _members(teams) if grade.penalty or grade.student.adjustments],
        regraded=[grade for grade in _members(with_points) if grade.handin.previous not in (None, grade.summary.score)],
    )
    return content.encode(errors="replace")


def as_sentence(cause: str, question: str) -> str:
    """A cause with a capital letter, unless it starts with the name of the question's function or class."""
    if cause.startswith(question.partition(".")[0]):
        return cause
    return cause[0].upper() + cause[1:]


def _members(teams: list[Team]) -> list[Grade]:
    grades = []
    for team in teams:
        grades += team
    return grades


def _failing(question: str, teams: list[Team]) -> list[Team]:
    return [team for team in teams if question in team[0].summary.causes]


def _concerns(teams: list[Team]) -> list[tuple[str, str, list[tuple[Team, str]]]]:
    """The anchor, the heading and the entries of each topic that has any."""
    sections = []
    for topic, heading in HEADINGS.items():
        entries = []
        for team in teams:
            entries += _reasons(topic, team)
        if entries:
            sections.append((topic.name.lower(), heading, entries))
    return sections


def _reasons(topic: Topic, team: Team) -> list[tuple[Team, str]]:
    """Each reason, after those members of the team to whom it applies."""
    members = defaultdict[str, Team](list)
    for grade in team:
        reasons = [concern.reason for concern in grade.concerns if concern.topic is topic]
        if reasons:
            members[" ".join(reasons)].append(grade)
    return [(grades, reason) for reason, grades in members.items()]


def _mistakes(teams: list[Team]) -> list[tuple[tuple[str, str], list[Team]]]:
    """Each question and cause, with who made that mistake. The commonest come first, and then those with a cause."""
    makers = defaultdict[tuple[str, str], list[Team]](list)
    for team in teams:
        for question, cause in team[0].summary.causes.items():
            makers[question, cause].append(team)

    def rank(mistake: tuple[str, str]) -> tuple[int, bool]:
        _, cause = mistake
        return -len(makers[mistake]), not cause

    return [(mistake, makers[mistake]) for mistake in sorted(makers, key=rank)]


def _bins(scores: list[float], full: float) -> list[tuple[float, float | None, int]]:
    """Each bar's lower score, upper score and count. Scores above full marks have a bar of their own."""
    counts = Counter[int]()
    for score in scores:
        if score <= full:
            index = int(BINS * score / full + 1e-9)
            counts[min(index, BINS - 1)] += 1
    bins: list[tuple[float, float | None, int]] = []
    for index in range(BINS):
        low = full * index / BINS
        high = full * (index + 1) / BINS
        bins.append((low, high, counts[index]))
    above = len(scores) - counts.total()
    if above:
        bins.append((full, None, above))
    return bins


def _rankings(manifest: Manifest, teams: list[Team]) -> list[tuple[Question, list[tuple[int, Team, float]]]]:
    rankings = []
    for question in manifest.questions:
        measured = [team for team in teams if question.name in team[0].summary.metrics]
        if question.measure and measured:
            rankings.append((question, _ranking(question.name, question.measure.lower_is_better, measured)))
    return rankings


def _ranking(question: str, lower_is_better: bool, teams: list[Team]) -> list[tuple[int, Team, float]]:
    """Each team's rank and value, the best first. Equal values share a rank."""

    def value_of(team: Team) -> float:
        return team[0].summary.metrics[question]

    ranks: dict[float, int] = {}
    ranking = []
    for place, team in enumerate(sorted(teams, key=value_of, reverse=not lower_is_better), 1):
        value = value_of(team)
        ranking.append((ranks.setdefault(value, place), team, value))
    return ranking
