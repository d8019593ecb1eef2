"""Shape items: what shape does one expression have, given the shapes of the arguments? A traced run tells."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from hwkit.core.quiz import arguments
from hwkit.core.quiz.arguments import Shape
from hwkit.core.quiz.items import Item, ItemKind
from hwkit.core.quiz.subject import MAX_NOTE, Subject, probe_of
from hwkit.core.quiz.tracing import COMPUTED, Trace, span_of

MAX_EXPRESSION = 44  # Characters.
MAX_AXES = 6
MAX_STEPS_SHOWN = 4
SCOPES = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
Slip = dict[int, Shape]
"""A wrong idea of a shape: for some axes, the sizes that stand in the place of each."""


@dataclass(frozen=True)
class Place:
    """An expression that has one shape whenever it is reached. `name` is the variable that it is assigned to."""

    node: ast.expr
    shape: Shape
    name: str
    is_returned: bool

    @property
    def label(self) -> str:
        return self.name or ast.unparse(self.node)


def make(subject: Subject, rng: Random) -> Item | None:
    for check in rng.sample(subject.typical, len(subject.typical)):
        traces = [subject.trace(check, fill=fill) for fill in ("", "min", "max")]
        trace = traces[0]
        if not trace or not all(traces):
            continue
        call = arguments.described(trace.arguments)
        places = list(_places(subject.listing.tree(), [each for each in traces if each]))
        given = _given_shapes(trace)
        seen = given | {place.shape for place in places}
        asked = [place for place in places if _is_worth_asking(place, given, subject)]
        asked.sort(key=lambda place: -_interest(place, places) - 2 * rng.random())
        for place in asked:
            wrong = _wrong_shapes(place.shape, seen, rng)
            if wrong and 0 < len(call) <= MAX_NOTE:
                line = place.node.lineno
                comment = f"shape of {place.name} after this line?" if place.name else f"shape of {place.label} ?"
                return Item(
                    question=subject.question.name,
                    kind=ItemKind.SHAPE,
                    lines=subject.listing.printed({line: comment}),
                    notes=[f"Called with:  {call}"],
                    text=f"In this call, what is the shape that line {line} asks for?",
                    right=f"`{place.shape}`",
                    wrong=[f"`{shape}`" for shape in wrong],
                    explanation=_explanation(place, places),
                    case=probe_of(check).key,
                )
    return None


def _places(function: ast.FunctionDef, traces: list[Trace]) -> Iterator[Place]:
    """The expressions whose shape follows from the outline of the call, inner ones first."""
    unknown = _unknown_names(function, traces[0])
    for statement, node in _expressions(function, function):
        shapes = [trace.shapes.get(span_of(node), set()) for trace in traces]
        if len(shapes[0]) != 1 or any(other != shapes[0] for other in shapes) or _uses(node, unknown):
            continue
        (shape,) = shapes[0]
        is_whole = getattr(statement, "value", None) is node
        name = ""
        if is_whole and isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            name = statement.targets[0].id
        if shape is not None:
            yield Place(node, shape, name, is_returned=is_whole and isinstance(statement, ast.Return))


def _expressions(node: ast.AST, statement: ast.AST) -> Iterator[tuple[ast.AST, ast.expr]]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, SCOPES):
            yield from _expressions(child, child if isinstance(child, ast.stmt) else statement)
        if isinstance(child, COMPUTED) and not arguments.root_of(child):
            yield statement, child


def _unknown_names(function: ast.FunctionDef, trace: Trace) -> set[str]:
    """The inputs that have no outline, and every variable that may depend on one."""
    outlined = {argument.name for argument in trace.arguments if argument.outline}
    unknown = set(arguments.inputs_of(function)) - outlined
    count = -1
    while count != len(unknown):
        count = len(unknown)
        for statement in ast.walk(function):
            if statement is not function and isinstance(statement, ast.stmt) and _uses(statement, unknown):
                unknown |= _set_by(statement, unknown)
    return unknown


def _set_by(statement: ast.stmt, unknown: set[str]) -> set[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name)))):
            return {name}
        case ast.For(iter=over) | ast.If(test=over) | ast.While(test=over) if not _uses(over, unknown):
            return set()
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _uses(node: ast.AST, names: set[str]) -> bool:
    return bool(names) and any(arguments.root_of(part) and ast.unparse(part) in names for part in ast.walk(node))


def _given_shapes(trace: Trace) -> set[Shape]:
    return {argument.shape for argument in trace.arguments if argument.shape is not None}


def _is_worth_asking(place: Place, given: set[Shape], subject: Subject) -> bool:
    """Whether it takes some thought, and the paper can point at it without doubt."""
    if not 0 < len(place.shape) <= MAX_AXES or 0 in place.shape:
        return False
    if place.shape in given and not _is_a_product(place.node):
        return False
    if place.name:
        return True
    is_only_one = subject.listing.line(place.node.lineno).count(place.label) == 1
    return is_only_one and len(place.label) <= MAX_EXPRESSION


def _is_a_product(node: ast.expr) -> bool:
    return any(isinstance(part, ast.MatMult) for part in ast.walk(node))


def _interest(place: Place, places: list[Place]) -> float:
    """A shape that takes several steps is best. That of the result is in the handout."""
    earlier = {other.shape for other in places[: places.index(place)]} - {place.shape}
    is_returned = any(other.is_returned and other.shape == place.shape for other in places)
    return min(len(earlier), 2) + min(len(place.shape), 2) + bool(place.name) - is_returned - place.is_returned


def _wrong_shapes(right: Shape, seen: set[Shape], rng: Random) -> list[Shape]:
    """One slip, another, and both. Each of the four shapes is then as like the others as the right one is."""
    sizes = sorted({size for shape in seen for size in shape} - {1})
    squares = []
    for first, second in itertools.combinations(_slips(right, sizes), 2):
        if first.keys() & second.keys():
            continue
        wrong = [_slipped(right, slip) for slip in (first, second, first | second)]
        if len({right, *wrong}) < 4 or () in wrong:
            continue
        tempting = sum(shape in seen for shape in wrong)
        standing_out = sum(_repeats(shape) != _repeats(right) for shape in wrong)
        squares.append((min(tempting, 2) - standing_out + 2 * rng.random(), wrong))
    return max(squares)[1] if squares else []


def _slips(shape: Shape, sizes: list[int]) -> Iterator[Slip]:
    """An axis is lost, has another's size or place, or is one too many. The axes -1 and len(shape) are new ends."""
    for axis, size in enumerate(shape):
        yield {axis: ()}
        for other in sizes:
            if other != size:
                yield {axis: (other,)}
    for axis, (left, right) in enumerate(itertools.pairwise(shape)):
        if left != right:
            yield {axis: (right,), axis + 1: (left,)}
    if 1 not in shape:
        yield {len(shape): (1,)}
    for size in sizes:
        yield {-1: (size,)}
        yield {len(shape): (size,)}


def _slipped(shape: Shape, slip: Slip) -> Shape:
    axes = {axis: (size,) for axis, size in enumerate(shape)} | slip
    return tuple(size for axis in sorted(axes) for size in axes[axis])


def _repeats(shape: Shape) -> int:
    return len(shape) - len(set(shape))


def _explanation(place: Place, places: list[Place]) -> str:
    steps: dict[str, Shape] = {}
    for other in places[: places.index(place)]:
        is_part = any(node is other.node for node in ast.walk(place.node))
        if other.name or (is_part and len(other.label) <= MAX_EXPRESSION):
            steps[other.label] = other.shape
    said = [f"`{label}` is {shape}" for label, shape in steps.items()][-MAX_STEPS_SHOWN:]
    start = f"On the way, {', '.join(said)}. " if said else ""
    return f"{start}In line {place.node.lineno}, `{place.label}` has shape {place.shape}."
