"""The fixtures that suites are written with: `rng`, `check`, `observe`, `agree` and `measure`.

The hooks here let `run_question` have pytest call a test's body, with its fixtures, and report nothing.
"""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable, Generator
from typing import Any

import cloudpickle
import numpy as np
import pytest
from _pytest.runner import runtestprotocol

from hwkit.core.model.outcome import KitError
from hwkit.core.running.case import question_of
from hwkit.core.running.checker import Checker
from hwkit.core.running.proxy import raised_by, raising
from hwkit.core.running.run import CHECKER, RAISED
from hwkit.core.running.surroundings import seeded
from hwkit.core.values.compare import Tolerance
from hwkit.core.values.plain import plain

REPORTS = pytest.StashKey[list[pytest.TestReport]]()  # Of a case's last run. They say nothing of its result.


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "question(name): the question that a test belongs to")
    config.addinivalue_line("markers", "conditions(*conditions): set by hwkit.testing")


def pytest_itemcollected(item: pytest.Item) -> None:
    if isinstance(item, pytest.Function) and question_of(item):
        # A worker cannot import the suite, so a probe must carry the suite's helpers with it.
        cloudpickle.register_pickle_by_value(item.module)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> bool | None:
    if CHECKER not in item.stash:
        return None
    item.stash[REPORTS] = runtestprotocol(item, log=False)
    return True


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
    if CHECKER in item.stash and call.excinfo:
        item.stash[RAISED].append(call.excinfo.value)
        call.excinfo = None  # pytest would spend most of the run formatting tracebacks, which nobody reads.
    return (yield)


def checker_of(request: pytest.FixtureRequest) -> Checker:
    """The checker of the case that is running."""
    if CHECKER not in request.node.stash:
        pytest.fail("This fixture needs @pytest.mark.question(name) on a test of an assignment.", pytrace=False)
    checker: Checker = request.node.stash[CHECKER]
    return checker


class _RandomState(np.random.RandomState):
    """Draws int64 everywhere. On Windows RandomState draws the same values as int32, which torch refuses as labels."""

    def __getattribute__(self, name: str) -> Any:
        draw = super().__getattribute__(name)
        if name not in ("randint", "permutation", "choice"):
            return draw

        def widened(*args: Any, **kwargs: Any) -> Any:
            drawn = draw(*args, **kwargs)
            if getattr(drawn, "dtype", None) == np.int32:
                return drawn.astype(np.int64)
            return drawn

        return widened


@pytest.fixture
def rng(request: pytest.FixtureRequest) -> np.random.RandomState:
    """The source of every random input. RandomState's streams are the same in every numpy version."""
    checker = checker_of(request)
    digest = hashlib.sha256(f"{checker.salt}/{checker.case.name}".encode()).digest()
    return _RandomState(np.frombuffer(digest, "<u4"))


@pytest.fixture
def check(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Run a probe on the student's module and on the reference, and compare what it returns.

    `example` is a literal answer that the reference must itself reproduce, to `within`. With `raises`, the probe
    must raise that exception or a subclass, on the reference too.
    """
    checker = checker_of(request)

    def run(
        probe: Callable[[Any], Any],
        *,
        example: Any = None,
        within: float = 1e-9,
        raises: type[Exception] | None = None,
        **tolerance: Any,
    ) -> None:
        if raises:
            probe = functools.partial(raised_by, probe, raises)
        packed = checker.probe(probe, tolerance=Tolerance(**tolerance), example=plain(example), within=within)
        if raises and checker.trial.oracle.expected(packed).value != raising(raises):
            raise KitError(f"The reference does not raise {raises.__name__} in {packed.key}.")
        checker.check(packed)

    return run


@pytest.fixture
def observe(request: pytest.FixtureRequest) -> Callable[..., Any]:
    """Run a probe on the student's module and return its value as plain data, for a test of a property."""
    checker = checker_of(request)
    return lambda probe: checker.observe(checker.probe(probe))


@pytest.fixture
def agree(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Fail unless two observed values are equal within the tolerance. The test's docstring says why."""
    checker = checker_of(request)

    def run(actual: Any, expected: Any, **tolerance: Any) -> None:
        checker.agree(plain(actual), plain(expected), Tolerance(**tolerance))

    return run


@pytest.fixture
def measure(request: pytest.FixtureRequest, observe: Callable[..., Any]) -> Callable[..., None]:
    """Run a probe, and score `metric(value)` by the question's tiers. `metric` never leaves the test's own process."""
    checker = checker_of(request)

    def run(probe: Callable[[Any], Any], metric: Callable[[Any], float]) -> None:
        value = observe(functools.partial(seeded, probe))
        with np.errstate(all="ignore"):
            checker.measured(float(metric(value)))

    return run
