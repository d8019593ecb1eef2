"""A quiz whose items are written out, for the tests of all that comes after the papers."""

from autograder.classes.downloads.handin import Handin
from autograder.classes.identity.person import Person
from autograder.classes.roster import Student
from autograder.quiz import pages
from autograder.quiz.papers import Setter, sitters
from autograder.quiz.record import Quiz
from autograder.quiz.setting import VERSIONS, OwnItems, Slot
from hwkit.core.quiz.items import Item, ItemKind
from support import write

PEOPLE = [
    Person("Ana Ruiz", "007", "ana@example.edu", "sis"),
    Person("Bo Chen", "8", "bo@example.edu", "sis"),
    Person("Cy <b>Dow</b>", "1234567", "cy@example.edu", "sis"),
]


def item(rows=5, name="x"):
    """As full as an item can be, but for its rows of code."""
    lines = [f"{number:>2}      {name} = f({'argument, ' * 8}last)" for number in range(1, rows)]
    choice = "It runs but is usually wrong, and not only when the table of positions is longer than the text"
    return Item(
        question="center",
        kind=ItemKind.CONSEQUENCE,
        lines=lines,
        notes=["Line 2 becomes:  x = y < z"],
        text="Line 2 is changed as shown. What does `center` now do, on valid inputs?",
        right=f"{choice}.",
        wrong=[f"{choice}{'!' * count}" for count in (1, 2, 3)],
        explanation="It returns `<nothing>`.",
        case="test_center#1",
    )


SETTER = Setter([Slot("center", ItemKind.CONSEQUENCE, [item()] * VERSIONS)] * 5, "a seed")


def student(person):
    return Student(person, Handin(people=(person,)))


def own_items(*rows):
    return OwnItems([[item(count, "own") for count in rows]], right={"center"}, percent=100.0)


def stored_quiz(out, assignment="hw01_regression", people=PEOPLE, rows=(5,) * 5):
    """Write the papers of these people into `out`, or the versions if there are none."""
    students = [student(person) for person in people]
    papers = [SETTER.paper(each, own_items(*rows), 0) for each in sitters(students)]
    quiz = Quiz(
        assignment=assignment, title="Lines", seed=9, is_personal=bool(people), papers=papers or SETTER.versions()
    )
    write(out, {"quiz.json": quiz.dumped(), "papers.html": pages.papers(quiz), "key.html": pages.key(quiz)})
    return quiz


def with_right(key, count):
    """Answers of which the first `count` are right."""
    return key[:count] + "".join("B" if letter == "A" else "A" for letter in key[count:])
