"""What loading a file gives, and how its time is counted."""

import ast
import os
import signal
import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwkit.core.loading import submissions
from hwkit.core.loading.loader import load_here
from support import COURSE, HW01, REFERENCE, write

STYLES = [
    "K = 1\nK += {n}",
    "T = {{}}\nfor i in range({n}): T[i] = i\nK = len(T)",
    "class C: k = 0\nsetattr(C, 'k', {n})\nK = C.k",
    "def put():\n    global K\n    K = {n}\nput()",
    "try:\n    import no_such_module\nexcept ImportError:\n    K = {n}",
    "globals()['K'] = {n}",
    "L = []\nadd = L.append\nadd({n})\nK = L[0]",
    "import fractions\nK = fractions.Fraction({n})",
    "if True: K = {n}; Z = 0",
    "K = (\n{n}\n)",
    "S = '''\ndef no():\n'''\nK = len(S) + {n}",
    "match {n}:\n    case K: pass",
    "exec('K = {n}')",
    "K = {n}\ndel K\nK = -{n}",
]


LAYOUTS = {
    "as typed": lambda text: text,
    "reformatted": lambda text: ast.unparse(ast.parse(text)),
    "tabs": lambda text: text.replace("    ", "\t"),
    "Windows": lambda text: text.replace("\n", "\r\n"),
}
JUNK = ["Here's my work (I think", '"""', "  x = 1", "return 3", "!ls", ">>> f(1)", "]", "1 / 0", "\xa0", "else:"]


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    def load(text, assignment=HW01):
        manifest = assignment.manifest
        path = write(tmp_path_factory.mktemp("work"), {manifest.filename: text}) / manifest.filename
        return load_here(submissions.in_place(path, manifest), manifest, path)

    return load


@settings(max_examples=60)
@given(styles=st.lists(st.sampled_from(STYLES), min_size=1, max_size=3, unique=True), data=st.data())
def test_a_file_that_python_runs_gets_what_python_gives(loaded, styles, data):
    blocks = REFERENCE.replace("-0.5 *", "K *").split("\n\n\n")
    for number, style in enumerate(styles, 2):
        blocks.insert(data.draw(st.integers(1, len(blocks))), style.format(n=number))
    layout = data.draw(st.sampled_from(list(LAYOUTS)))
    text = LAYOUTS[layout]("\n\n\n".join(blocks))
    by_python = {"__name__": "regression"}
    exec(text, by_python)
    homework, result = loaded(text)
    assert homework.namespace["K"] == by_python["K"]
    assert not result.skipped


@pytest.mark.parametrize("name", ["hw01", "hw03", "hw05"])
@settings(max_examples=12)
@given(junk=st.sampled_from(JUNK), data=st.data())
def test_damage_between_statements_costs_no_answer(loaded, name, junk, data):
    assignment = COURSE.assignment(name)
    blocks = assignment.solution.text.split("\n\n\n")
    blocks.insert(data.draw(st.integers(1, len(blocks))), junk)
    homework, result = loaded("\n\n\n".join(blocks), assignment)
    for question in assignment.manifest.names:
        assert question in homework.namespace
        assert not result.is_broken(question)


@pytest.mark.parametrize(
    ("name", "right", "broken"),
    [
        ("answer", "def answer(x):\n    return x\n", "def answer(x)\n    return x\n"),
        ("Box.size", "class Box:\n    def size(self): ...\n", "class Box\n    def size(self): ...\n"),
    ],
    ids=["function", "class"],
)
def test_an_earlier_definition_does_not_stand_in_for_a_broken_last_one(loaded, name, right, broken):
    _, result = loaded(f"{REFERENCE}\n{right}\n{broken}")
    assert result.is_broken(name)
    _, result = loaded(f"{REFERENCE}\n{broken}\n{right}")
    assert not result.is_broken(name)


@pytest.mark.parametrize("endless", ["while True: pass", "time.sleep(1000)", "while True: time.sleep(0.001)"])
def test_a_statement_that_never_ends_is_skipped(loaded, monkeypatch, endless):
    monkeypatch.setattr("hwkit.core.loading.loader.SLOWER", 0.2)
    _, result = loaded(f"import time\n{endless}\n{REFERENCE}")
    assert [skip.statement.text for skip in result.skipped] == [endless]


LOAD_AND_LIST = """
import sys
from pathlib import Path
from hwkit.core.loading import loader, submissions
from hwkit.core.model.manifest import Manifest

loader.SLOWER = 1
loader.SPARE_TOTAL = 0.5
path = Path(sys.argv[1])
manifest = Manifest.bare("work")
work = submissions.in_place(path, manifest)
print("ready", flush=True)
_, loaded = loader.load_here(work, manifest, path)
print([skip.statement.text for skip in loaded.skipped])
"""
SLOW_FILE = """
import time
TABLE = {}
def compute(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
def answer():
    return TABLE["needed"]
def fill(table):
    compute(0.3)
    table["needed"] = 1
compute(0.1)
fill(TABLE)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="The process is starved by stopping it.")
def test_a_starved_process_loads_what_an_idle_one_does(tmp_path):
    path = write(tmp_path, {"work.py": SLOW_FILE}) / "work.py"
    with subprocess.Popen([sys.executable, "-c", LOAD_AND_LIST, path], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        for _ in range(4):  # Each stop is longer than the scratch line's limit, and two use up the allowance.
            time.sleep(0.03)
            os.kill(process.pid, signal.SIGSTOP)
            time.sleep(0.3)
            os.kill(process.pid, signal.SIGCONT)
        assert process.stdout.read() == "[]\n"
