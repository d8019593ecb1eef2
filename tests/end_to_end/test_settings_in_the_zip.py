"""What an instructor sets reaches the autograder zip: the seed, the costs, and the limit on submissions."""

import json
from datetime import datetime, timedelta

import pytest

from support import contents, entry, graded_by_zip, succeed, unpack, write
from tiny import ANSWER, Parts, answers, tiny_course

# A test that observes runs in the judge, so it can note what a submission was given. It accepts either sign, and
# notes only a negative result, which tells this submission's runs from the reference's.
NOTING_TEST = """
@pytest.mark.question("NAME")
def test_{kind}_NAME(observe, rng):
    x = rng.uniform(1, 3, 1)
    value = observe(lambda hw: hw.NAME(x))[0]
    if value < 0:
        with open({log!r}, "a") as log:
            print("{kind}", "NAME", value, file=log)
    assert abs(value) == 2 * x[0]
"""
NOTED = answers(first="return -2 * x", second="return -2 * x")


class Witness:
    """A course whose tests note each input that reaches a submission."""

    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "log"
        parts = Parts(
            public=NOTING_TEST.format(kind="public", log=str(self.log)),
            hidden=NOTING_TEST.format(kind="hidden", log=str(self.log)),
            mistakes="",
        )
        self.course = tiny_course(folder / "course", {"first": parts, "second": parts})

    def notes(self):
        """The kind, question and value of each test that has run since the last call."""
        lines = self.log.read_text().splitlines()
        self.log.unlink()
        return [tuple(line.split()) for line in lines]

    def run_zip(self, seed):
        """Build with this seed in course.toml, and grade by the zip's own entry point."""
        write(self.course, {"course.toml": f"seed = {seed}"})
        out = self.folder / str(seed)
        succeed("build", "--course", self.course, "--out", out)
        graded_by_zip(unpack(out / "tiny-autograder.zip", out / "source"), NOTED)
        return self.notes()


@pytest.fixture(scope="module")
def witness(tmp_path_factory):
    return Witness(tmp_path_factory.mktemp("witness"))


@pytest.fixture(scope="module")
def by_seed(witness):
    return {seed: witness.run_zip(seed) for seed in (11, 12)}


def values(notes, wanted):
    return {value for kind, _, value in notes if kind == wanted}


def test_the_seed_changes_the_zips_hidden_inputs_and_no_public_one(by_seed):
    assert len(values(by_seed[11], "hidden")) == 2
    assert values(by_seed[11], "hidden").isdisjoint(values(by_seed[12], "hidden"))
    assert values(by_seed[11], "public") == values(by_seed[12], "public")


def test_the_seed_changes_nothing_that_students_get(witness, by_seed):
    first, second = (contents(witness.folder / f"{seed}/tiny-student.zip") for seed in by_seed)
    assert first == second


def test_the_same_seed_builds_the_same_zips(witness, by_seed, tmp_path):
    succeed("build", "--course", witness.course, "--out", tmp_path, "--seed", 11)
    for name in ("tiny-student.zip", "tiny-autograder.zip"):
        assert (tmp_path / name).read_bytes() == (witness.folder / "11" / name).read_bytes()


def test_grade_and_grade_class_run_the_zips_inputs_in_the_zips_order(witness, by_seed, tmp_path):
    write(witness.course, {"course.toml": "seed = 11"})
    work = write(tmp_path / "class/ana", NOTED)
    succeed("grade", "tiny", work, "--course", witness.course)
    assert witness.notes() == by_seed[11]
    succeed("grade-class", "tiny", work.parent, "--out", tmp_path / "out", "--course", witness.course)
    assert witness.notes() == by_seed[11]


def test_every_public_test_runs_before_any_hidden_one(by_seed):
    """Else an answer could carry what it saw of a hidden test into a message that the student reads."""
    order = [(kind, question) for kind, question, _ in by_seed[11]]
    assert order == [("public", "first"), ("public", "second"), ("hidden", "first"), ("hidden", "second")]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The unpacked zip of an assignment with other costs than its suite's 40%, and two submissions a day."""
    questions = {"zeta": Parts(), "alpha": Parts(settings='costs = { "some numbers are negative" = 0.1 }')}
    settings = 'costs = { "some numbers are negative" = 0.25 }\n[submissions]\nlimit = 2\nhours = 24\n'
    root = tiny_course(tmp_path_factory.mktemp("course"), questions, settings)
    succeed("build", "--course", root, "--out", root / "dist")
    return unpack(root / "dist/tiny-autograder.zip", tmp_path_factory.mktemp("autograder") / "source")


@pytest.fixture(scope="module")
def signs_kept(source):
    return graded_by_zip(source, answers(zeta="return 2 * x", alpha="return 2 * x"))


def test_the_assignments_costs_replace_the_suites_and_a_questions_replace_those(signs_kept):
    assert entry(signs_kept, "zeta")["score"] == 11.25
    assert entry(signs_kept, "zeta", hidden=True)["score"] == 26.25
    assert entry(signs_kept, "alpha")["score"] == 13.5
    assert entry(signs_kept, "alpha", hidden=True)["score"] == 31.5
    assert signs_kept["score"] == 82.5


def test_results_list_each_question_in_the_handouts_order_with_public_before_hidden(signs_kept):
    listed = [(test["number"], test["name"], test["visibility"]) for test in signs_kept["tests"] if "number" in test]
    assert listed == [
        ("0", "Submission", "visible"),
        ("1.1", "zeta (public tests)", "visible"),
        ("1.2", "zeta (hidden tests)", "after_published"),
        ("2.1", "alpha (public tests)", "visible"),
        ("2.2", "alpha (hidden tests)", "after_published"),
    ]


def test_the_limit_on_submissions(source, request):
    metadata = source.with_name("submission_metadata.json")
    request.addfinalizer(metadata.unlink)
    start = datetime.fromisoformat("2027-02-01T10:00:00-08:00")
    history = []

    def at(hours):
        return (start + timedelta(hours=hours)).isoformat()

    def submit(hours, files):
        metadata.write_text(json.dumps({"created_at": at(hours), "previous_submissions": history}))
        results = graded_by_zip(source, files)
        for earlier in history:
            earlier["results"] = None  # Only the latest comes with its results.
        history.append(
            {"submission_time": at(hours), "score": results["score"], "autograder_error": False, "results": results}
        )
        return results

    half = answers(zeta=ANSWER, alpha="return x")
    right = answers(zeta=ANSWER, alpha=ANSWER)
    assert "1 of 2" in submit(0, half)["output"]
    assert "does not count" in submit(1, {"tiny.py": "print('the wrong file')"})["output"]
    history.append({"submission_time": at(1.5), "autograder_error": True})
    assert submit(2, half)["score"] == 50
    for hours in (3, 23):
        over = submit(hours, right)
        assert over["score"] == 50
        assert "again at 2027-02-02 10:00" in over["output"]
        assert over["tests"]
    assert submit(24.5, right)["score"] == 100
