"""What the catalogued mistakes make of a probe does not depend on the probes that came before."""

from autograder.course.course import Course
from support import entry, quick_judge, results_of, write
from tiny import Parts, answers, tiny_course

KEEPING_STATE = """
KEPT = {}

@mistake("NAME", "the first length is kept in a global.", cost=0.2)
def in_a_global(x):
    return KEPT.setdefault("length", len(x)) * abs(x)

edit("NAME", "on_itself", {"2 *": "vars(NAME).setdefault('length', -len(x)) *"}, "the first length is kept.", cost=0.4)
"""


def test_a_mistake_that_keeps_state_starts_each_probe_without_any(tmp_path):
    root = tiny_course(tmp_path / "course", {"f": Parts(mistakes=KEEPING_STATE)}, "slip_cost = 0.3\n")
    with quick_judge(Course(root).assignment("tiny")) as judge:
        for body, price in [("return len(x) * abs(x)", 0.2), ("return -len(x) * abs(x)", 0.4)]:
            results = results_of(judge, write(tmp_path / "work", answers(f=body)))
            assert [entry(results, "f", hidden)["extra_data"]["price"] for hidden in (False, True)] == [price, price]
