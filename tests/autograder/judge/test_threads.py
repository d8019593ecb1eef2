"""Commands that run several judges at once."""

import ast
import threading

import pytest

from autograder.course.course import Course
from autograder.errors import GradeworkError
from autograder.judge.threads import PARSING, JudgeThreads
from support import succeed, write
from tiny import Parts, answers, tiny_course


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = tiny_course(tmp_path / "course", {"doubled": Parts()})
    write(root / "class/ana", answers(doubled="return abs(x) * 2"))
    monkeypatch.chdir(root)
    return root


def test_ctrl_c_ends_a_busy_judge_and_starts_no_other(root):
    job = Course.find().assignment("tiny").job(1)
    write(root, {"solutions/tiny/test_hidden.py": "import time\ntime.sleep(3600)\n"})
    has_started = threading.Event()

    def wait_for_a_judge():
        judge = threads.new_judge(job)
        has_started.set()
        judge.warm()

    with pytest.raises(KeyboardInterrupt), JudgeThreads(1) as threads:
        busy = threads.submit(wait_for_a_judge)
        waiting = threads.submit(wait_for_a_judge)
        has_started.wait()
        raise KeyboardInterrupt
    assert "interrupted" in str(busy.exception())
    assert waiting.cancelled()
    with pytest.raises(GradeworkError, match="interrupted"):
        threads.new_judge(job)


@pytest.mark.parametrize("command", [["build"], ["verify"], ["grade-class", "tiny", "class", "--out", "out"]])
def test_a_judges_thread_parses_code_only_in_its_turn(root, monkeypatch, command):
    parse = ast.parse
    in_turn = []

    def noting(*args, **kwargs):
        in_turn.append(threading.current_thread() is threading.main_thread() or PARSING.locked())
        return parse(*args, **kwargs)

    monkeypatch.setattr(ast, "parse", noting)
    succeed(*command)
    assert in_turn and all(in_turn)
