"""The table of conditions that students read in other words."""

from hwkit.core.model.rewordings import OF_THE_TEST, STAGED, WIDER
from support import ROOT


def test_each_name_is_still_a_condition_of_the_shipped_course():
    suites = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("assignments/*/test_public.py"))
    assert [name for name in [*WIDER, *OF_THE_TEST, *STAGED] if f'"{name}"' not in suites] == []
