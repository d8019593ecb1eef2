"""The class report: first what needs a person, then the mistakes, then the scores."""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict
from typing import Any

from autograder.classes.numbers import written
from autograder.classes.output.pages import names_of
from autograder.classes.roster import Fate, Row, Topic, by_submission
from autograder.classes.run import Run
from autograder.templating import render
from hwkit.core.model.manifest import Manifest, Question

BINS = 10
Team = list[Row]
HEADINGS = {
    Topic.ERROR: "Grader errors: no score yet",
    Topic.MATCH: "Doubtful matches",
    Topic.GRADEBOOK: "Not entered in the gradebook, or not in full",
    Topic.LATE: "Late work to check",
    Topic.ADJUSTED: "Adjustments to check",
    Topic.REFUSED: "Refused: nothing to grade",
    Topic.ZERO: "Zeros",
    Topic.FILES: "Ignored files",
    Topic.DOUBT: "Other doubts",
    Topic.KILLED: "Killed",
    Topic.TIME: "Time-outs",
    Topic.BANNED: "Banned calls",
}


def page(run: Run, has_written: bool) -> bytes:
    """Mistakes and scores are counted by submission, so a group counts once."""
    manifest = run.assignment.manifest
    teams = sorted(by_submission(run.rows), key=lambda team: team[0].name.casefold())
    team_of = {id(team[0].handin): team for team in teams}
    graded = [team for team in teams if team[0].result.points]
    scores = [team[0].score for team in teams if team[0].score is not None]
    bins = _bins(scores, run.out_of)
    mistakes = defaultdict[tuple[str, str], list[Team]](list)
    for team in teams:
        for cause in team[0].result.causes:
            mistakes[cause].append(team)
    left_out = defaultdict[str, list[Team]](list)
    for key, reason in run.copies.left_out.items():
        left_out[reason].append(team_of[id(run.rows[key].handin)])
    return render(
        "report.html",
        title=f"{manifest.title}: class report",
        run=run,
        manifest=manifest,
        names_of=names_of,
        number=written,
        team_at=lambda key: team_of[id(run.rows[key].handin)],
        statuses=Counter(row.status for row in run.rows).most_common(),
        fates=[(fate, count) for fate in Fate if (count := sum(file.fate is fate for file, _ in run.files))],
        failing={s.question: [t for t in teams if s.question in dict(t[0].result.causes)] for s in run.suspects},
        concerns=[
            (topic.name.lower(), HEADINGS[topic], found) for topic in HEADINGS if (found := _about(topic, teams))
        ],
        mistakes=sorted(mistakes.items(), key=lambda item: (-len(item[1]), not item[0][1])),
        mean=statistics.fmean(scores) if scores else None,
        median=statistics.median(scores) if scores else None,
        bins=bins,
        tallest=max(1, *(count for _, count in bins)),
        rankings=[(q, ranked) for q in manifest.questions if (ranked := _ranking(q, graded))],
        changed_by_staff=[row for team in teams for row in team if row.penalty or row.adjustments],
        has_written=has_written,
        questions=_questions(manifest, graded),
        graded=len(graded),
        changed=[row for team in graded for row in team if row.handin.previous not in (None, row.result.score)],
        left_out=left_out,
    ).encode(errors="replace")


def _bins(scores: list[float], full: float) -> list[tuple[str, int]]:
    """Scores above full marks, as from extra credit, have a bar of their own."""
    counts = Counter(min(BINS - 1, int(BINS * score / full + 1e-9)) for score in scores if score <= full)
    bins = [(f"{full * i / BINS:g}–{full * (i + 1) / BINS:g}", counts[i]) for i in range(BINS)]
    above = len(scores) - counts.total()
    return bins + [(f"above {full:g}", above)] * bool(above)


def _ranking(question: Question, graded: list[Team]) -> list[tuple[int, Team, float]]:
    """Equal values share a rank."""
    measured = [(team, value) for team in graded for name, value in team[0].result.metrics if name == question.name]
    measured.sort(key=lambda pair: pair[1], reverse=not (question.measure and question.measure.lower_is_better))
    ranks = dict[float, int]()
    return [(ranks.setdefault(value, place), team, value) for place, (team, value) in enumerate(measured, 1)]


def _about(topic: Topic, teams: list[Team]) -> list[tuple[Team, str]]:
    """Each reason, with those members of a team to whom it applies."""
    found = []
    for team in teams:
        rows = defaultdict[str, Team](list)
        for row in team:
            if reasons := [concern.reason for concern in row.concerns if concern.topic is topic]:
                rows[" ".join(reasons)].append(row)
        found += [(own, reason) for reason, own in rows.items()]
    return found


def _questions(manifest: Manifest, graded: list[Team]) -> list[dict[str, Any]]:
    questions = [
        (statistics.fmean(points) / question.points, question.name, sum(each >= question.points for each in points))
        for index, question in enumerate(manifest.questions)
        if question.points and (points := [team[0].result.points[index] for team in graded])
    ]
    questions.sort(key=lambda question: question[0])
    return [{"share": share, "name": name, "full": full} for share, name, full in questions]
