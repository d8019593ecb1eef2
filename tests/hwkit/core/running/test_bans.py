"""Bans, and the ban on loops, in threads and through sibling spellings."""

import textwrap
from dataclasses import replace

import cloudpickle
import numpy as np
import pytest

from hwkit.core.loading.loader import load_here
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.manifest import Ban, Manifest, Question
from hwkit.core.model.outcome import Kind
from hwkit.core.running.bans import ban_of
from hwkit.core.running.loops import LOOP
from support import entry, lost, starting_with, write

HEAD = """
import _thread, queue, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np

def in_thread(function, *args):
    thread = threading.Thread(target=function, args=args)
    thread.start()
    thread.join()

def in_pool(function, *args):
    with ThreadPoolExecutor() as pool:
        return pool.submit(function, *args).result()

def in_pool_in_pool(function, *args):
    with ThreadPoolExecutor() as outer, ThreadPoolExecutor() as inner:
        return outer.submit(inner.submit, function, *args).result().result()

def in_bare_thread(function, *args):
    done = queue.SimpleQueue()
    _thread.start_new_thread(list, (map(done.put, map(function, *zip(args))),))
    return done.get(timeout=20)

POOL = ThreadPoolExecutor(1)
POOL.submit(int).result()

def in_pool_from_loading(function, *args):
    return POOL.submit(function, *args).result()
"""
WAYS = ["in_thread", "in_pool", "in_pool_in_pool", "in_bare_thread", "in_pool_from_loading"]
SERVER = """
jobs, results = queue.Queue(), queue.Queue()
def serve():
    while (x := jobs.get()) is not None:
        {work}
        results.put(x)
threading.Thread(target=serve, daemon=True).start()
"""


def ban(**banned):
    fields = {"packages": [], "functions": [], "torch": []} | banned
    return Ban(instead="Write it yourself.", questions=["answer"], **fields)


@pytest.fixture
def hit(tmp_path):
    """Loads an answer, calls it twice in each of two runs, and returns the banned name that it called, if any."""

    def run(body, bans=(), loops=True, above=""):
        question = Question(
            name="answer",
            signature="answer(x)",
            parameters=["x"],
            returns=[],
            hints=[],
            public_points=1,
            hidden_points=1,
            loops=loops,
        )
        manifest = replace(Manifest.bare("work"), questions=[question], bans=list(bans))
        text = f"{HEAD}\n{above}\ndef answer(x):\n{textwrap.indent(body, '    ')}\n"
        homework, loaded = load_here(Submission("work.py", text, {}), manifest, tmp_path / "work.py")
        assert not loaded.skipped
        probe = cloudpickle.dumps(lambda hw: [hw.answer(np.arange(20.0)) for _ in range(2)])
        first, second = (homework.run(probe, "answer").fault for _ in range(2))
        homework.namespace["POOL"].shutdown()
        if "jobs" in homework.namespace:
            homework.namespace["jobs"].put(None)
        assert first == second
        assert first is None or first.kind is Kind.BANNED, first
        return first and first.name

    return run


@pytest.mark.parametrize("way", WAYS)
def test_a_banned_function_in_a_thread(hit, way):
    bans = [ban(functions=["numpy.polyfit"])]
    assert hit(f"{way}(np.polyfit, x, x, 1)", bans) == "numpy.polyfit"
    assert hit(f"{way}(np.polyval, x, x)", bans) is None


@pytest.mark.parametrize("way", WAYS)
def test_a_banned_operation_in_a_thread(hit, way):
    bans = [ban(torch=["softmax"])]
    assert hit(f"{way}(torch.softmax, torch.tensor(x), 0)", bans, above="import torch") == "torch.softmax"
    assert hit(f"{way}(torch.logsumexp, torch.tensor(x), 0)", bans, above="import torch") is None


@pytest.mark.parametrize("way", ["in_thread", "in_pool", "in_pool_from_loading"])
def test_a_loop_in_a_thread(hit, way):
    assert hit(f"{way}(lambda: [item for item in x])", loops=False) == LOOP
    assert hit(f"{way}(lambda: x + x)", loops=False) is None


def test_a_thread_from_loading_may_wait_for_jobs_but_not_loop_over_the_data(hit):
    ask = "jobs.put(x)\nreturn results.get(timeout=20)"
    assert hit(ask, loops=False, above=SERVER.format(work="x = x + x")) is None
    assert hit(ask, loops=False, above=SERVER.format(work="for item in x: item + 1")) == LOOP


def test_a_library_may_use_a_banned_function_in_any_thread(hit, tmp_path_factory, monkeypatch):
    library = "import numpy as np\nfrom concurrent.futures import ThreadPoolExecutor\n"
    library += "def trend(x):\n    return ThreadPoolExecutor().submit(np.polyfit, x, x, 1).result()\n"
    monkeypatch.syspath_prepend(write(tmp_path_factory.mktemp("library"), {"trends.py": library}))
    bans = [ban(functions=["numpy.polyfit"])]
    assert hit("trends.trend(x)", bans, above="import trends") is None
    assert hit("in_pool(np.ma.polyfit, x, x, 1)", bans) is None


@pytest.mark.parametrize("function", ["hermite.hermfit", "hermite_e.hermefit", "laguerre.lagfit", "Hermite.fit"])
def test_a_ban_on_the_series_fit_covers_every_kind_of_series(hit, function):
    bans = [ban(functions=["numpy.polynomial.Polynomial.fit"])]
    name = hit(f"np.polynomial.{function}(x, x, 1)", bans)
    assert ban_of(bans, name) == (name, bans[0])


def test_a_ban_covers_no_more_than_that(hit):
    assert hit("np.polynomial.hermite.hermfit(x, x, 1)", [ban(functions=["numpy.polyfit"])]) is None
    assert hit("np.polynomial.hermite.hermvander(x, 1)", [ban(functions=["numpy.polynomial.Polynomial.fit"])]) is None


def test_a_function_that_one_question_bans_is_guarded_before_the_file_imports_it(hit):
    bans = [ban(functions=["numpy.kaiser"])]
    assert hit("kaiser(3, 1)", bans, above="from numpy import kaiser") == "numpy.kaiser"


def test_a_banned_function_is_caught_wherever_its_package_holds_it(hit):
    bans = [ban(functions=["numpy.ma.extras.median"])]
    assert hit("np.ma.median(x)", bans) == "numpy.ma.extras.median"


def test_the_grader_refuses_both(grade):
    text = starting_with("choose_degree", "np.polynomial.hermite.hermfit([0, 1], [0, 1], 1)")
    text = starting_with("gaussian_basis", "in_pool_from_loading(np.polyfit, [0, 1], [0, 1], 1)", text=text)
    results = grade(text + HEAD)
    assert lost(results) == {"choose_degree", "gaussian_basis"}
    assert "hermfit is banned" in entry(results, "choose_degree")["output"]
    assert "polyfit is banned" in entry(results, "gaussian_basis")["output"]
