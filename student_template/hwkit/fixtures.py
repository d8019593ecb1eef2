"""The fixtures that suites are written with: `rng`, `check`, `observe`, `agree` and `measure`."""

from __future__ import annotations

import functools
import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np
import pytest

from hwkit.core.model.conditions import Condition, Label
from hwkit.core.model.outcome import KitError
from hwkit.core.running.probe import Probe, pack
from hwkit.core.running.surroundings import seeded
from hwkit.core.running.trial import Trial
from hwkit.core.values.compare import Tolerance
from hwkit.core.values.plain import MAX_BYTES, plain


@dataclass
class Case:
    """One run of one test. `salt` holds the assignment and, for a hidden test, the secret seed."""

    trial: Trial
    name: str
    salt: str
    gathered: list[Probe] | None = None  # If it is a list, checks are noted there and not run.
    probes: int = 0

    def probe(self, function: Callable[[Any], Any], *details: Any) -> Probe:
        self.probes += 1
        if len(code := pack(function)) > MAX_BYTES:
            raise KitError(
                f"The inputs of {self.name} take {len(code) >> 20} MB, and the limit is {MAX_BYTES >> 20} MB."
            )
        return Probe(f"{self.name}#{self.probes}", self.trial.question.name, code, *details)


class _RandomState(np.random.RandomState):
    """On Windows RandomState draws int32, which torch refuses as labels. The values are the same."""

    def __getattribute__(self, name: str) -> Any:
        draw = super().__getattribute__(name)
        if name not in ("randint", "permutation", "choice"):
            return draw

        def widened(*args: Any, **kwargs: Any) -> Any:
            drawn = draw(*args, **kwargs)
            return drawn.astype(np.int64) if getattr(drawn, "dtype", None) == np.int32 else drawn

        return widened


CASE = pytest.StashKey[Case]()


def question_of(item: pytest.Item) -> str | None:
    marker = item.get_closest_marker("question")
    return str(marker.args[0]) if marker and marker.args else None


def name_of(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[2]


def is_generated(item: pytest.Item) -> bool:
    return any("sides" in mark.kwargs for mark in item.iter_markers("conditions"))


def conditions_of(item: pytest.Item) -> frozenset[Condition]:
    return frozenset().union(*(c.implied for mark in item.iter_markers("conditions") for c in mark.args))


def labelled(items: list[pytest.Item]) -> dict[pytest.Item, Label]:
    """The tests of one question, in the order in which they run."""
    possible = tuple({condition: None for item in items for condition in conditions_of(item)})
    labels = {}
    for item in items:
        sides = frozenset().union(*(mark.kwargs.get("sides", ()) for mark in item.iter_markers("conditions")))
        random = "rng" in getattr(item, "fixturenames", ())
        labels[item] = Label(conditions_of(item), is_generated(item), random, possible, sides)
    if any(label.generated for label in labels.values()):
        return dict(sorted(labels.items(), key=lambda pair: pair[1].turn))
    return labels


def claim_of(item: pytest.Item) -> str:
    """What a test says it shows: the first line of its docstring, or else its name."""
    function = getattr(item, "function", None)
    words = getattr(item, "originalname", item.name).removeprefix("test_").replace("_", " ")
    return (inspect.getdoc(function) or words.capitalize() + ".").partition("\n")[0]


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "question(name): the question that a test belongs to")
    config.addinivalue_line("markers", "conditions(*conditions): set by hwkit.testing")


def pytest_itemcollected(item: pytest.Item) -> None:
    if isinstance(item, pytest.Function) and question_of(item):
        # A worker cannot import the suite, so a probe must carry the suite's helpers with it.
        cloudpickle.register_pickle_by_value(item.module)


def _case(request: pytest.FixtureRequest) -> Case:
    if CASE not in request.node.stash:
        pytest.fail("This fixture needs @pytest.mark.question(name) on a test of an assignment.", pytrace=False)
    case: Case = request.node.stash[CASE]
    return case


@pytest.fixture
def rng(request: pytest.FixtureRequest) -> np.random.RandomState:
    """The source of every random input. RandomState's streams are the same in every numpy version."""
    case = _case(request)
    digest = hashlib.sha256(f"{case.salt}/{case.name}".encode()).digest()
    return _RandomState(np.frombuffer(digest, "<u4"))


@pytest.fixture
def check(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Run a probe on the student's module and on the reference, and compare what it returns.

    `example` is a literal answer that the reference must itself reproduce, to `within`.
    """
    case = _case(request)

    def run(probe: Callable[[Any], Any], *, example: Any = None, within: float = 1e-9, **tolerance: Any) -> None:
        packed = case.probe(probe, Tolerance(**tolerance), plain(example), within)
        if case.gathered is None:
            case.trial.check(packed)
        else:
            case.gathered.append(packed)

    return run


@pytest.fixture
def observe(request: pytest.FixtureRequest) -> Callable[..., Any]:
    """Run a probe on the student's module and return its value as plain data, for a test of a property."""
    case = _case(request)
    return lambda probe: case.trial.observe(case.probe(probe))


@pytest.fixture
def agree(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Fail unless two observed values are equal within the tolerance. The test's docstring says why."""
    case, claim = _case(request), claim_of(request.node)

    def run(actual: Any, expected: Any, **tolerance: Any) -> None:
        case.trial.agree(plain(actual), plain(expected), claim, Tolerance(**tolerance))

    return run


@pytest.fixture
def measure(request: pytest.FixtureRequest, observe: Callable[..., Any]) -> Callable[..., None]:
    """Run a probe, and score `metric(value)` by the question's tiers. `metric` never leaves the test's own process."""
    case = _case(request)

    def run(probe: Callable[[Any], Any], metric: Callable[[Any], float]) -> None:
        value = observe(functools.partial(seeded, probe))
        with np.errstate(all="ignore"):
            case.trial.measured(float(metric(value)))

    return run
