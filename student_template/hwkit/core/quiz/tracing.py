"""Runs one version of an answer on a public probe. A traced run also notes what happens in the answer's first call."""

from __future__ import annotations

import ast
import builtins
import functools
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from hwkit.core.mending.patches import TICK, Patch, installed
from hwkit.core.model.outcome import Outcome
from hwkit.core.model.probe import Probe, pack
from hwkit.core.quiz import arguments
from hwkit.core.quiz.arguments import Argument, Shape, shape_of
from hwkit.core.quiz.listing import Listing
from hwkit.core.running.bans import unwatched
from hwkit.core.running.proxy import namespace_of
from hwkit.core.running.timer import TimeUp
from hwkit.core.values.plain import plain

TRACER = "__tracer__"  # The name under which traced code finds it.
MAX_STEPS = 50_000  # Rounds of loops. A run that takes more has hung.
PENCIL_NUMBERS = 18  # In one array.
RETURNED_BYTES = 2**18
COMPUTED = (ast.BinOp, ast.Call, ast.Subscript, ast.Compare, ast.UnaryOp, ast.Attribute)
Span = tuple[int, int, int]  # An expression's line, and the columns at which it starts and ends.


@dataclass(frozen=True)
class Trace:
    """What happened in the first call of an answer."""

    arguments: list[Argument]
    shapes: dict[Span, list[Shape | None]]  # Those that each expression had, in order. None where it was no array.
    returned: Any
    has_returned: bool
    work: int  # How many numbers its expressions came to.
    is_round: bool  # Whether a pencil could have written all of those.

    @classmethod
    def read(cls, outcome: Outcome) -> Trace | None:
        """The trace in the outcome of a `traced` probe. It may come from a worker, and be anything."""
        try:
            given, seen, returned, has_returned, work, is_round = outcome.value
            shapes: dict[Span, list[Shape | None]] = {}
            for span, shape in seen:
                shapes.setdefault(tuple(span), []).append(None if shape is None else arguments.as_shape(shape))
            read = [Argument.from_plain(data) for data in given]
            return cls(read, shapes, returned, bool(has_returned), int(work), bool(is_round))
        except (TypeError, ValueError, OverflowError):
            return None


def span_of(node: ast.expr) -> Span:
    return node.lineno, node.col_offset, node.end_col_offset or 0


def limited(probe: Probe, patch: Patch) -> Probe:
    """The same probe, of the work with a counting patch. A hang ends after a count of steps, as on any machine."""
    return replace(probe, code=pack(functools.partial(_run_limited, probe.code, patch)))


def traced(probe: Probe, listing: Listing, fill: str = "") -> Probe | None:
    """A probe for the trace of this code. With a `fill`, "min" or "max", each array argument holds just that number."""
    patch = listing.patch(_with_notes(listing.tree()))
    if patch is None:
        return None
    return replace(probe, code=pack(functools.partial(_run_traced, probe.code, patch, fill)))


def _run_limited(code: bytes, patch: Patch, hw: Any) -> Any:
    steps = 0

    def tick(_: str) -> bool:
        nonlocal steps
        steps += 1
        if steps > MAX_STEPS:
            raise TimeUp
        return True

    setattr(builtins, TICK, tick)
    with installed([patch], namespace_of(hw)):
        return pickle.loads(code)(hw)


def _run_traced(code: bytes, patch: Patch, fill: str, hw: Any) -> Any:
    tracer = _Tracer(fill)
    setattr(builtins, TRACER, tracer)
    with suppress(Exception, _FirstCallOver):
        _run_limited(code, patch, hw)
    if not tracer.calls:
        return None
    return tracer.given, list(tracer.seen), tracer.returned, tracer.has_returned, tracer.work, tracer.is_round


class _FirstCallOver(BaseException):
    """The rest of the probe is not needed."""


class _Tracer:
    def __init__(self, fill: str) -> None:
        self.fill = fill
        self.calls = 0
        self.given: list[tuple[Any, ...]] = []
        self.seen: dict[tuple[Span, Shape | None], None] = {}
        self.returned: Any = None
        self.has_returned = False
        self.work = 0
        self.is_round = True

    def enter(self, inputs: dict[str, Callable[[], Any]]) -> None:
        self.calls += 1
        if self.calls > 1:  # It calls itself, and no line has one shape.
            self.calls = 0
            raise _FirstCallOver
        with unwatched():
            for name, get in inputs.items():
                with suppress(Exception):  # A key or an attribute that only another branch reads.
                    value = get()
                    self.given.append(astuple(Argument.of(name, value)))
                    if self.fill:
                        arguments.fill(value, self.fill)

    def note(self, span: Span, value: Any) -> Any:
        self.seen[span, shape_of(value)] = None
        if isinstance(value, bytes | bytearray):  # Nobody knows the codes of characters by heart.
            self.is_round = False
        if self.is_round and (shape_of(value) is not None or isinstance(value, int | float)):
            with unwatched():
                numbers = np.asarray(plain(value))
                self.work += numbers.size
                self.is_round = numbers.size <= PENCIL_NUMBERS and arguments.is_round(numbers)
        return value

    def leave(self, value: Any) -> None:
        with unwatched():
            self.returned = plain(value, RETURNED_BYTES)
        self.has_returned = True
        raise _FirstCallOver


def _with_notes(function: ast.FunctionDef) -> ast.FunctionDef:
    inputs = ", ".join(f"{name!r}: lambda: {name}" for name in arguments.inputs_of(function))
    noter = _Noter()
    function.body = [noter.visit(statement) for statement in function.body]
    function.body[:0] = ast.parse(f"{TRACER}.enter({{{inputs}}})").body
    function.body += ast.parse(f"{TRACER}.leave(None)").body
    return ast.fix_missing_locations(function)


class _Noter(ast.NodeTransformer):
    """Has each computed value pass through the tracer."""

    def __init__(self) -> None:
        self._depth = 0  # Of inner functions.

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.JoinedStr | ast.pattern):
            return node
        is_inner = isinstance(node, ast.FunctionDef)
        self._depth += is_inner
        self.generic_visit(node)
        self._depth -= is_inner
        if isinstance(node, ast.Return) and not self._depth:
            node.value = _call("leave", node.value or ast.Constant(None))
        if isinstance(node, COMPUTED) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            span = ast.Tuple([ast.Constant(number) for number in span_of(node)], ast.Load())
            return _call("note", span, node)
        return node


def _call(method: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(TRACER, ast.Load()), method, ast.Load()), list(args), [])
