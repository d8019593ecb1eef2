"""Whatever a student wrote reaches the marker, and nothing that was handed out does."""

import base64
import functools
import json
import re
import tarfile
from dataclasses import replace
from pathlib import PurePosixPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.build import student
from autograder.classes.written import finding
from hwkit.core.loading.entries import Entry
from hwkit.core.loading.writing import WrittenWork
from hwkit.core.model.conditions import Condition
from hwkit.core.written import files
from hwkit.core.written.handed_out import HandedOut
from support import COURSE, HW01, REFERENCE, ROOT, make_zip, write

HANDED = finding.handed_out(HW01)
W1 = HANDED.questions["W1"]
PROMPT = "*Your answer:*"
PLOT = b"\x89PNG a plot"
ENCODED = base64.b64encode(PLOT).decode()


@functools.cache
def built(name):
    """The files of a student's folder, with a list of costs as a build adds it."""
    assignment = COURSE.assignment(name)
    costs = {assignment.manifest.names[0]: [Condition("the shape is wrong", 0.25)]}
    tree = student.assignment_files(assignment, costs)
    return {path.partition("/")[2]: data for path, data in tree.items()}


def found(contents, handed=HANDED):
    entries = []
    for name, content in contents.items():
        data = content.encode() if isinstance(content, str) else content
        entries.append(Entry(PurePosixPath(name), len(data), read=lambda data=data: data))
    return files.find(entries, handed)


def texts(work):
    placed = {label: answer.text for label, answer in work.answers.items()}
    if work.unplaced:
        placed["unplaced"] = work.unplaced.text
    return placed


def sheet(old=PROMPT, new=f"{PROMPT} Because."):
    return built("hw01")["answers.md"].decode().replace(old, new, 1)


def cell(kind, source, **more):
    return {"cell_type": kind, "source": source, "metadata": {}, **more}


def notebook(*added, after="**W1.**", typed=""):
    """The notebook that was handed out, with text typed into one cell and with more cells after it."""
    document = json.loads(built("hw01")["regression.ipynb"])
    cells = document["cells"]
    index = next(index for index, each in enumerate(cells) if "".join(each["source"]).startswith(after))
    cells[index]["source"].append(typed)
    cells[index + 1 : index + 1] = added
    return json.dumps(document)


@pytest.mark.parametrize("name", COURSE.names)
def test_an_untouched_folder_gives_nothing_to_the_marker_or_in_the_kit(name):
    assignment = COURSE.assignment(name)
    handed = finding.handed_out(assignment)
    assert found(built(name), handed) == WrittenWork()
    in_kit = HandedOut.of_handout(assignment.manifest, built(name)["README.md"].decode())
    assert in_kit.questions == handed.questions != {}
    own = {path: data for path, data in built(name).items() if path.endswith((".ipynb", "answers.md"))}
    assert found(own, in_kit) == WrittenWork()


def test_a_folder_of_the_last_release_gives_only_its_answer(tmp_path):
    with tarfile.open(ROOT / "tests/released/7d00e17.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    work = finding.in_upload(tmp_path / "student", HANDED)
    assert texts(work) == {"W1": "The loss is flat along one direction."}
    assert not work.attachments


def test_an_earlier_wording_is_not_an_answer():
    assert texts(found({"answers.md": sheet("Explain both from", "Explain the two from")})) == {}
    earlier = notebook().replace(f"Version {HW01.manifest.version}.", "Version 0.9.")
    assert "Save the notebook, and" in earlier
    assert texts(found({"a.ipynb": earlier.replace("Save the notebook, and", "Save it, and")})) == {}


def test_a_kept_handout_is_taken_away_but_for_a_question_that_was_another():
    paragraph = "This paragraph was later dropped from the handout altogether."
    asked = "**W1.** Which colour is the plot?"
    old = f"# Regression\n\nVersion 0.9. About 1 hour.\n\n{paragraph}\n\n{asked}\n\n{HANDED.questions['W2']}\n"
    handed_in = {"README.md": old.replace(asked, f"{asked}\n\nBlue.") + "\nNoise."}
    assert paragraph in texts(found(handed_in))["unplaced"]
    kept = replace(HANDED, earlier=(old,))
    assert texts(found(handed_in, kept)) == {"W1": "Which colour is the plot?\n\nBlue.", "W2": "Noise."}


def test_answers_are_found_whichever_file_holds_the_code():
    both = {"regression.py": REFERENCE, "regression.ipynb": notebook(typed=" So."), "b/answers.md": "W2: Thus."}
    assert texts(found(both)) == {"W1": "So.", "W2": "Thus."}


def test_answers_are_found_in_an_archive_without_any_code(tmp_path):
    make_zip(tmp_path / "work.zip", {"hw/answers.md": sheet()})
    write(tmp_path, {"ada lovelace.zip": "damaged"})
    work = finding.in_upload(tmp_path, HANDED)
    assert texts(work) == {"W1": "Because."}
    assert [each.problem for each in work.attachments] == ["An archive is damaged, or locked with a password."]


@pytest.mark.parametrize("name", ["Answers (1).md", "answers.md.txt", "hw01_answers.md", "ANSWERS", "notes.txt"])
def test_names_as_people_save_them(name):
    assert texts(found({name: "\ufeff" + sheet().replace("\n", "\r\n")})) == {"W1": "Because."}


@pytest.mark.parametrize(
    ("name", "data", "problem"),
    [
        ("answers.md", "W1. So.".encode("utf-16"), "UTF-8"),
        ("answers.md", "W1. Café.".encode("cp1252"), "UTF-8"),
        ("work.ipynb", b'{"cells": [', "not a notebook"),
        ("answers.pdf", b"%PDF", ""),
        ("Homework.docx", b"PK", ""),
        ("IMG_0042.JPG", b"\xff\xd8", ""),
        ("export.html", b"<p>So.", ""),
    ],
)
def test_what_cannot_be_shown_is_linked_and_awaits_a_mark(name, data, problem):
    work = found({name: data})
    [attachment] = work.attachments
    assert attachment.data == data
    assert problem in attachment.problem and bool(problem) == bool(attachment.problem)
    assert work.awaits_mark("W3")


@pytest.mark.parametrize(
    "label",
    ["**W2.** ", "W2. ", "## W2\n", "W2: ", "w2) ", "**W2:** ", "**W2**\n\n", "- W2 - ", "### Question W2\n", "(W2) "],
)
def test_labels_as_people_type_them(label):
    text = f"{label.replace('2', '1')}First.\n{label}Second.\n\nMore."
    assert texts(found({"answers.md": text})) == {"W1": "First.", "W2": "Second.\n\nMore."}


@pytest.mark.parametrize(
    ("old", "new", "answer"),
    [
        (PROMPT, f"Above.\n\n{PROMPT}", "Above."),
        (PROMPT, "## Answer\n\nBelow.", "Below."),
        (W1, f"{W1} Right after it.", "Right after it."),
        (W1, " ".join(W1.split()) + "\nRewrapped.", "Rewrapped."),
        (W1, "**W1.** At learning rate 0.9 the path zigzags.", "At learning rate 0.9 the path zigzags."),
        (W1, "**W1.** One.\n\nTwo.", "One.\n\nTwo."),
        (PROMPT, f"{PROMPT} See\nW2. It agrees.\n\nW3: too.", "See\nW2. It agrees.\n\nW3: too."),
        (PROMPT, f"{PROMPT} As in\n**W2.** It agrees.", "As in\n**W2.** It agrees."),
        (PROMPT, f"{PROMPT}\nW2 = W1.T\n\nW1 is a matrix.", "W2 = W1.T\n\nW1 is a matrix."),
        (PROMPT, f"{PROMPT}\n```\nopen", "```\nopen\n\n```"),
    ],
)
def test_an_answer_is_whole_wherever_it_was_typed(old, new, answer):
    assert texts(found({"answers.md": sheet(old, new)})) == {"W1": answer}


@pytest.mark.parametrize("form", ["{})", "{}.", "Q{}:", "Question {}."])
def test_answers_that_are_only_numbered(form):
    text = "\n".join(f"{form.format(number)} Word{number}" for number in (1, 2, 3, 4))
    expected = {"W1": "Word1", "W2": "Word2", "W3": "Word3", "W4": "Word4", "unplaced": "Homework"}
    assert texts(found({"hw1.txt": f"Homework\n\n{text}"})) == expected


@pytest.mark.parametrize(
    "text", ["1. a\n2. b\n3. c", "1. a\n1. b\n2. c\n3. d\n4. e", "It zigzags because:\n1. a\n2. b\n3. c\n4. d"]
)
def test_a_list_is_not_taken_for_the_answers(text):
    assert texts(found({"hw1.txt": text})) == {"unplaced": text}


def test_labelled_answers_above_the_questions():
    text = sheet("Name:", "Name: Ana\nW3: Flat.\nW4: It broadcasts.")
    assert texts(found({"answers.md": text})) == {"W3": "Flat.", "W4": "It broadcasts."}


def test_a_name_is_left_out_and_text_under_no_question_is_unplaced():
    assert texts(found({"answers.md": sheet("Name:", "Name: Ada Lovelace")})) == {}
    assert texts(found({"answers.md": "It is steep.\n\nW9. No such question."})) == {
        "unplaced": "It is steep.\n\nW9. No such question."
    }
    assert texts(found({"a.ipynb": notebook(cell("markdown", "Late."), after="## Hand in")})) == {"unplaced": "Late."}


@pytest.mark.parametrize(
    ("added", "after", "expected"),
    [
        (cell("markdown", "## Answer\nSo."), "**W1.**", {"W1": "So."}),
        (cell("raw", "So."), "**W1.**", {"W1": "So."}),
        (cell("code", "# So,\n# and so."), "**W1.**", {"W1": "So,\nand so."}),
        (cell("code", '"""So."""'), "**W1.**", {"W1": "So."}),
        (cell("code", "It is steep"), "**W1.**", {"W1": "```\nIt is steep\n```"}),
        (cell("code", "def mse_loss(): pass"), "**W4.**", {"W4": "```\ndef mse_loss(): pass\n```"}),
        (cell("code", "# W3: So."), "## Given", {"W3": "So."}),
        (cell("code", "W3: It is flat."), "## Given", {"W3": "It is flat."}),
        (cell("markdown", "W1: So.\nW2: Thus."), "**W4.**", {"W1": "So.", "W2": "Thus."}),
        (cell("code", "def helper(x):\n    # W1: a matrix\n    return x"), "## Given", {}),
    ],
)
def test_cells_that_a_student_adds(added, after, expected):
    assert texts(found({"a.ipynb": notebook(added, after=after)})) == expected


def test_answers_in_a_script():
    code = f'{REFERENCE}\n# W1: So,\n# and so.\n\n"""{HANDED.questions["W2"]}\n\n{PROMPT} Thus.\n"""\n'
    assert texts(found({"regression.py": code})) == {"W1": "So,\nand so.", "W2": "Thus."}


@pytest.mark.parametrize(
    "contents",
    [
        {"answers.md": f"W1. ![mine](data:image/png;base64,{ENCODED})"},
        {"answers.md": f'W1. <img src="data:image/png;base64,{ENCODED}" width="300">'},
        {"answers.md": f"W1. ![][image1]\n\n[image1]: <data:image/png;base64,{ENCODED}>"},
        {"answers.md": "W1. ![](results/my%20plot.png)", "results/my plot.png": PLOT, "results/other.png": b"?"},
        {"answers.md": "W1. ![](plots/plot.png)", "Plot.png": PLOT},
        {"answers.md": "W1. See plot.png.", "plot.png": PLOT},
        {"a.ipynb": notebook(cell("markdown", "![](attachment:a.png)", attachments={"a.png": {"image/png": ENCODED}}))},
        {"a.ipynb": notebook(cell("code", "plot()", outputs=[{"data": {"image/png": ENCODED + "\n"}}]))},
    ],
)
def test_pictures_come_along(contents):
    work = found(contents)
    [(address, data)] = work.answers["W1"].pictures.items()
    assert data == PLOT
    assert f"]({address})" in work.answers["W1"].text and "base64" not in work.answers["W1"].text
    assert not work.attachments and not work.unplaced


def test_another_assignments_answers_are_not_taken():
    other = {f"hw02_backprop/{path}": data for path, data in built("hw02").items()}
    other["hw02_backprop/answers.md"] = "W1. About backpropagation."
    assert texts(found({**other, "hw01_regression/answers.md": sheet()})) == {"W1": "Because."}


def test_a_digest_changes_only_with_the_content():
    def digest(contents):
        return found(contents).digest("W1")

    first = digest({"answers.md": "W1. It is steep. ![](a.png)", "a.png": PLOT})
    assert first == digest({"b.txt": "## W1\nIt is\nsteep. ![](b.png)\n\nW2. New.", "b.png": PLOT})
    assert first != digest({"answers.md": "W1. It is flat. ![](a.png)", "a.png": PLOT})
    assert first != digest({"answers.md": "W1. It is steep. ![](a.png)", "a.png": b"another"})
    assert len({digest({}), digest({"a.pdf": "one"}), digest({"a.pdf": "two"}), digest({"a.md": "Unplaced."})}) == 4


def test_an_earlier_attempt_fills_only_what_is_missing():
    earlier = [found({"answers.md": "W1. Old.\n\nW2. Newer.", "a.pdf": "one"}), found({"answers.md": "W2. Oldest."})]
    work = finding.with_earlier(found({"answers.md": "W1. New."}), earlier)
    assert texts(work) == {"W1": "New.", "W2": "Newer."}
    assert work.answers["W2"].is_earlier and not work.answers["W1"].is_earlier
    assert [attachment.name for attachment in work.attachments] == ["a.pdf"]


def test_a_text_past_the_limit_is_linked(monkeypatch):
    monkeypatch.setattr(files, "MAX_TEXT_MEGABYTES", 0)
    [attachment] = found({"answers.md": "W1. So."}).attachments
    assert "too large" in attachment.problem and attachment.data == b"W1. So."


SURROUNDINGS = [" {} ", "\n{}\n", "\n\n{}\n\n", "\n## {}\n", "\nW2: {}\n", "\n**W3.** {}\n", "\n```\n{}\n", " ${}$ "]
ADDITIONS = st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1), st.sampled_from(SURROUNDINGS)), min_size=1, max_size=6)


def with_word(text, share, addition):
    """The text with an addition in one of the gaps between its words, but for that in which a name is asked for."""
    gaps = [0, *(gap.start() for gap in re.finditer(r"(?<!Name:)\s|\Z", text))]
    gap = gaps[round(share * (len(gaps) - 1))]
    return text[:gap] + addition + text[gap:]


@settings(derandomize=True, deadline=None, max_examples=90)
@given(st.sampled_from(["answers.md", "regression.ipynb", "README.md"]), ADDITIONS)
def test_no_word_that_a_student_adds_is_lost(name, additions):
    text = built("hw01")[name].decode()
    document = json.loads(text) if name.endswith(".ipynb") else None
    words = [f"zq{letter}x" for letter in "abcdef"[: len(additions)]]
    for word, (which, where, surrounding) in zip(words, additions, strict=True):
        if document:
            cells = [each for each in document["cells"] if each["cell_type"] == "markdown"]
            chosen = cells[round(which * (len(cells) - 1))]
            chosen["source"] = with_word("".join(chosen["source"]), where, surrounding.format(word))
            text = json.dumps(document)
        else:
            text = with_word(text, where, surrounding.format(word))
    shown = " ".join(texts(found({name: text})).values())
    assert [word for word in words if word not in shown] == []
