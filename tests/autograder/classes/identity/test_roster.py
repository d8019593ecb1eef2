"""The rules for keys and names, on which every match rests."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.classes.identity import joining, names
from autograder.classes.identity.person import Person, display_names
from autograder.classes.identity.roster import Roster
from autograder.classes.output.record import StoredGrade
from autograder.classes.roster import ids_of
from autograder.errors import GradeworkError
from classroom import team

BO = Person.of("Bo Chen", {"canvas": "101", "sis": "0002", "login": "BChen"})
CY = Person.of("Cy Diaz", {"canvas": "2", "sis": "0003"}, "cy@example.edu")
DI = Person.of("Di Lee", {"canvas": "4", "sis": "101"})


def stored(name, **keys):
    return StoredGrade(name=name, id=next(iter(keys.values())), keys=list(keys.items()), status="graded")


@pytest.mark.parametrize("typed", ["2", "101"])
def test_an_id_that_fits_several_stops_and_says_what_to_type(typed):
    with pytest.raises(GradeworkError, match=f"line 2: the id {typed} fits Bo Chen .* and .*canvas:{typed}"):
        ids_of(team(BO, CY, DI)).find(typed, "line 2")


@pytest.mark.parametrize(
    ("typed", "seat"),
    [
        ("0002", 0),
        ("sis:2", 0),
        (" bchen ", 0),
        ("canvas:2", 1),
        ("3", 1),
        ("03", 1),
        ("CY@example.edu", 1),
        ("00101", 2),
        ("004", None),
        ("Bo Chen", None),
        ("", None),
    ],
)
def test_a_typed_id_finds_one_student_or_nobody(typed, seat):
    assert ids_of(team(BO, CY, DI)).find(typed, "") == seat


def test_the_term_has_the_same_rules():
    grades = [stored("Bo Chen", canvas="101", sis="0002"), stored("Cy Diaz", canvas="2")]
    roster = joining.roster_of(joining.join({"hw01": grades}))
    assert roster.find("0002", "") == 0 and roster.find("canvas:2", "") == 1
    with pytest.raises(GradeworkError, match="fits Bo Chen"):
        roster.find("2", "")


NAMES = st.lists(st.sampled_from(["Ana", "Maria", "Ruiz", "Li", "Yang"]), min_size=1, max_size=4).map(" ".join)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(NAMES, max_size=8), NAMES)
def test_the_index_of_names_finds_what_a_look_at_everyone_would(listed, name):
    roster = Roster([Person(each) for each in listed])
    own = set(name.split())
    expected = set()
    for seat, each in enumerate(listed):
        theirs = set(each.split())
        if len(own & theirs) > 1 and (own <= theirs or theirs <= own):
            expected.add(seat)
    assert roster.nearly_named(name) == expected - roster.named(name)


def test_the_id_stands_beside_a_shared_name_only():
    people = [Person("Ana Ruiz", "1"), Person("Ruiz, Ana", email="ar@example.edu"), Person("Bo Chen", "3")]
    assert display_names(people) == ["Ana Ruiz (1)", "Ruiz, Ana (ar@example.edu)", "Bo Chen"]


@pytest.mark.parametrize("has_own_email", [True, False])
def test_joining_takes_steps_in_proportion_to_the_class(monkeypatch, has_own_email):
    """Everyone has the same name and the same placeholder for an id."""
    calls = []
    words = names.words
    monkeypatch.setattr(names, "words", lambda name: calls.append(name) or words(name))

    def steps(count):
        calls.clear()
        grades = [stored("Ana Ruiz", sis="0", email=f"{n}@example.edu" if has_own_email else "x") for n in range(count)]
        students = joining.join(dict.fromkeys(["hw01", "hw02", "hw03"], grades))
        assert len(students) == (count if has_own_email else 3 * count)
        assert all("share the id" in " ".join(student.doubts) for student in students)
        return len(calls) + sum(len(student.doubts) for student in students)

    assert steps(120) < 5 * steps(30)
