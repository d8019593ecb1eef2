"""Invents a whole term from a seed, and works out its grades in fractions. Nothing here imports the engine."""

import itertools
import random
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from fractions import Fraction

from classroom import Pupil

ZONE = "America/New_York"
# Each is a Saturday at 20:00. The clocks change in the night after the first, and after the last.
DUE = {
    "hw1_means": datetime(2025, 3, 8, 20),
    "hw2_spreads": datetime(2025, 6, 7, 20),
    "hw3_clips": datetime(2025, 11, 1, 20),
}
TIMED = ("gradescope", "moodle", "blackboard", "brightspace")
WITH_CANVAS_BOOK = ("gradescope", "canvas", "folder")
NAMES = [
    ("Zoë", "Ñandú"),
    ("Ana", "O'Neil - Ruiz"),
    ("明", "李"),
    ("Bo_2", "de la Cruz"),
    ("Late", "Excused"),
    ("=Cy", "<b>Ng"),
    ("Di (Dee)", "Lee, Jr."),
    ("May", "March 3"),
    ("प्रिया", "शर्मा"),
    ('Al "Bud"', "Öz"),
    ("Eve", "N'Dour"),
]
LOGINS = ["a_b", "a_b_c", "1_x", "0042", "42x", "d.lee", "attempt", "late_9", "x-y", "answers", "anon", "z_1_2"]
HALF_AN_HOUR = timedelta(minutes=30)


@dataclass(frozen=True)
class Policy:
    percent_per_day: int
    max_percent: int
    grace_minutes: int
    cutoff_days: int
    slip_days: int
    slip_days_each: int
    drop_lowest: int


@dataclass(frozen=True)
class Story:
    """What one student did in one assignment, and what the staff decided."""

    tests: int | None  # What their upload earns. None if there is none, and 0 if it is only a PDF.
    time: datetime  # On the course's clocks.
    days_late: int  # After their own due time.
    team: int
    extension: datetime | None = None
    kept: int | None = None  # Their upload was over Gradescope's limit, which kept this score.
    by_hand: int | None = None
    excused_by: str = ""  # "course.toml", or the gradebook's cell.
    adjustment: Fraction = Fraction(0)


@dataclass(frozen=True)
class Homework:
    name: str
    system: str
    weight: int
    can_drop: bool
    stories: dict[Pupil, Story]


@dataclass(frozen=True)
class Term:
    policy: Policy
    pupils: list[Pupil]
    homeworks: list[Homework]


def invent(seed, systems):
    rng = random.Random(f"{seed} {systems}")
    policy = Policy(
        percent_per_day=rng.choice([10, 15]),
        max_percent=rng.choice([30, 40, 100]),
        grace_minutes=rng.choice([0, 15]),
        cutoff_days=rng.choice([4, 5]),
        slip_days=rng.choice([2, 3]),
        slip_days_each=rng.choice([1, 2]),
        drop_lowest=rng.choice([0, 1, 1, 2]),
    )
    names = rng.sample(NAMES, len(NAMES))
    if "brightspace" not in systems:  # Its download and its gradebook share only names.
        names.append(names[0])
    numbers = rng.sample(range(1000, 9999), len(names))
    logins = rng.sample(LOGINS, len(names))
    pupils = []
    for (first, last), number, login in zip(names, numbers, logins, strict=True):
        pupils.append(Pupil(first, last, number, login, sis=f"007{rng.randrange(100):02}{len(pupils):02}"))
    homeworks = []
    for name, system in zip(DUE, systems, strict=True):
        stories = _stories(pupils, system, DUE[name], rng)
        homeworks.append(Homework(name, system, weight=rng.randint(1, 3), can_drop=rng.random() < 0.8, stories=stories))
    return Term(policy, pupils, homeworks)


def _stories(pupils, system, due, rng):
    """Every twist befalls someone, and the others just hand in."""
    twists = ["missing", "pdf", "by email", "pdf by hand", "excused", "extension", "particular"]
    twists += [""] * (len(pupils) - len(twists))
    stories = {}
    partner = None
    for team, (pupil, twist) in enumerate(zip(rng.sample(pupils, len(pupils)), twists, strict=True)):
        story = _twisted(_handed_in(system, due, team, rng), twist, system, due, rng)
        if system == "moodle" and not twist:
            story = partner or story
            partner = None if partner else story
        if story.tests and rng.random() < 0.4:
            story = replace(story, adjustment=Fraction(rng.choice([-120, -15, -4, 5, 15]), 2))
        stories[pupil] = story
    return stories


def _handed_in(system, due, team, rng):
    days = 0
    if system in TIMED:
        days = rng.choice([0, 0, 1, 1, 1, 2, 3, 4, 5, 78])
    elif system == "canvas":
        days = rng.choice([0, 1])
    # Just before the day's end or just after its start, where an hour more or less would change the count.
    time = due + timedelta(days=days) - HALF_AN_HOUR
    if days and rng.random() < 0.5:
        time = due + timedelta(days=days - 1) + HALF_AN_HOUR
    return Story(tests=rng.choice([100, 100, 70, 50]), time=time, days_late=days, team=team)


def _twisted(story, twist, system, due, rng):
    has_canvas_book = system in WITH_CANVAS_BOOK
    match twist:
        case "missing":
            return replace(story, tests=None)
        case "pdf":
            return replace(story, tests=0)
        case "by email":
            return replace(story, tests=None, by_hand=90)
        case "pdf by hand":
            return replace(story, tests=0, by_hand=85)
        case "excused":
            ways = ["course.toml", "EX"] if has_canvas_book else ["course.toml"]
            return replace(story, tests=rng.choice([None, story.tests]), excused_by=rng.choice(ways))
        case "extension" if system in TIMED:
            return replace(story, extension=due + timedelta(days=2), days_late=max(0, story.days_late - 2))
        case "particular" if system == "gradescope":
            return replace(story, tests=100, kept=50)
        case "particular" if has_canvas_book:
            return replace(story, tests=None, excused_by="N/A")
    return story


def score(story, policy, forgiven=0):
    """A student's score in one assignment, with some late days forgiven."""
    if story.by_hand:
        return Fraction(story.by_hand)
    tests = Fraction(story.kept or story.tests or 0)
    lost = min(policy.max_percent, policy.percent_per_day * (story.days_late - forgiven))
    if story.days_late > policy.cutoff_days:
        lost = 100
    return max(Fraction(0), tests * (100 - lost) / 100 + story.adjustment)


def term_scores(term, pupil):
    """Their score in each assignment that counts for them, after slip days."""
    policy = term.policy
    left = policy.slip_days
    scores = {}
    for homework in term.homeworks:
        story = homework.stories[pupil]
        if story.excused_by:
            continue
        days = min(story.days_late, left, policy.slip_days_each)
        scores[homework.name] = score(story, policy, forgiven=days)
        if scores[homework.name] > score(story, policy):
            left -= days
    return scores


def total(term, pupil):
    """The best weighted mean over every allowed choice of drops. None if nothing counts."""
    scores = term_scores(term, pupil)
    weights = {homework.name: homework.weight for homework in term.homeworks}
    droppable = [homework.name for homework in term.homeworks if homework.can_drop]
    means = []
    for count in range(term.policy.drop_lowest + 1):
        for dropped in itertools.combinations(droppable, count):
            kept = [name for name in scores if name not in dropped]
            if kept:
                means.append(sum(scores[name] * weights[name] for name in kept) / sum(weights[name] for name in kept))
    return max(means, default=None)
