"""A rerun agrees with a fresh run, however a suite was edited."""

from classroom import TINY_REFERENCE, table, tiny_course
from support import gradework, replace_in, write

CONFIGURED = """import pytest

SETTINGS = {}


def configure():
    SETTINGS["rtol"] = 1e-2


_ = configure()
"""


def test_a_tolerance_that_is_set_by_a_side_effect_and_then_tightened(tmp_path):
    rough = TINY_REFERENCE.replace("** 2)", "** 2) * 1.001")
    home = write(tiny_course(tmp_path, "hw1_a"), {"class/ana.py": rough})
    hidden = home / "solutions/hw1_a/test_hidden.py"
    replace_in(hidden, "import pytest\n", CONFIGURED)
    replace_in(hidden, "hw.spread(x))", "hw.spread(x), **SETTINGS)")

    def score():
        gradework("grade-class", "hw1", home / "class", "--out", home / "out", "--course", home, "--jobs", 1)
        return table(home / "out/grades.csv")[0]["score"]

    assert score() == "91"  # Only the public test is strict.
    replace_in(hidden, "1e-2", "1e-9")
    assert score() == "70"
