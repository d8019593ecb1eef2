"""Versions, keys, ids, and the room on a sheet."""

import re
from dataclasses import replace

import pytest

from autograder.classes.identity.person import Person
from autograder.quiz import papers
from autograder.quiz.setting import OwnItems
from quizzes import PEOPLE, SETTER, own_items, stored_quiz, student


def paper_ids(people):
    return [sitter.paper_id for sitter in papers.sitters([student(person) for person in people])]


def test_a_class_shares_five_keys_in_which_every_letter_answers_each_item():
    made = [
        SETTER.paper(papers.Sitter(student(PEOPLE[0]), str(number)), own_items(*[5] * 5), 0) for number in range(60)
    ]
    keys = {paper.key for paper in made}
    assert len(keys) == len({(paper.version, paper.key) for paper in made}) == 5
    assert all(set(letters) == set("ABCD") for letters in zip(*keys, strict=True))
    assert max(key.count(letter) for key in keys for letter in key) == 2
    for paper in made:
        assert all(item.choices["ABCD".index(item.key)].endswith(".") for item in paper.items)


def test_the_reference_stands_in_for_a_missing_item_and_the_paper_is_to_be_collected():
    own = own_items(*[5] * 5)
    assert not SETTER.paper(papers.Sitter(student(PEOPLE[0]), "1"), own, 0).collect
    own.items[0][1] = None
    paper = SETTER.paper(papers.Sitter(student(PEOPLE[0]), "1"), replace(own, right=set()), 0)
    assert paper.collect
    assert [item.not_own for item in paper.items] == ["", papers.NOT_RIGHT, "", "", ""]


def test_a_failure_of_the_grader_is_not_taken_for_missing_work():
    paper = SETTER.paper(papers.Sitter(student(PEOPLE[0]), "1"), OwnItems([], set(), None, has_failed=True), 0)
    assert {item.not_own for item in paper.items} == {papers.GRADER_FAILED}


def test_the_longest_answers_give_way_when_the_sheet_is_full():
    paper = SETTER.paper(papers.Sitter(student(PEOPLE[0]), "1"), own_items(14, 9, 19, 8, 8), 0)
    assert [item.not_own for item in paper.items] == ["", "", papers.NO_ROOM, "", ""]


def test_students_who_typed_one_id_get_papers_that_can_be_told_apart():
    twins = [Person("Ana", "7", "ana@example.edu"), Person("Bo", "7"), Person("Bo", "7")]
    assert paper_ids(twins) == ["ana@example.edu", "Bo #1", "Bo #2"]
    assert paper_ids([PEOPLE[1], *twins])[2:] == ["Bo #1", "Bo #2"]


@pytest.mark.parametrize("total", [29, 50])
def test_the_fullest_paper_prints_on_one_side(total, tmp_path, open_page):
    quiz = stored_quiz(tmp_path, rows=(total - 24, 6, 6, 6, 6))
    assert not any(paper.collect for paper in quiz.papers)
    page = open_page(tmp_path / "papers.html")
    assert page.locator("h2").last.inner_text() == "Cy <b>Dow</b>"
    for size in ("A4", "Letter"):
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=size))) == len(PEOPLE)
