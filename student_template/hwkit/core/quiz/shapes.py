"""Shape items: what shape does one expression have, given the shapes of the arguments? A traced run tells."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from hwkit.core.model.result import Result
from hwkit.core.quiz import arguments
from hwkit.core.quiz.arguments import Shape
from hwkit.core.quiz.items import LETTERS, Item, ItemKind
from hwkit.core.quiz.subject import Subject, probe_of
from hwkit.core.quiz.tracing import COMPUTED, Trace, span_of

MAX_EXPRESSION = 44  # Characters.
FILLS = ("", "min", "max")  # A shape must be the same with each.
MAKERS = ("zeros", "ones", "empty", "full")  # Their shape is written out.
PROMISING = 3  # Of interest.
SMALL = 10  # A larger size is a product, and is not missed by one or two.
# By the number of axes: how often wrong shapes have as many, one more, or one fewer.
RANK_WEIGHTS = {1: (1, 1, 0), 2: (5, 1, 1.5), 3: (4, 0, 1)}
MAX_AXES = 6
MAX_STEPS_SHOWN = 4
SCOPES = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
Slip = dict[int, Shape]
"""A wrong idea of a shape: for some axes, the sizes that stand in the place of each."""


@dataclass(frozen=True)
class Place:
    """An expression, with the shape that it has first. `name` is the variable that it is assigned to."""

    node: ast.expr
    shape: Shape
    name: str
    is_returned: bool
    varies: bool  # Whether it has other shapes later, in a loop.

    @property
    def label(self) -> str:
        return self.name or ast.unparse(self.node)

    @property
    def comment(self) -> str:
        what = f"{self.name} after this line" if self.name else self.label
        return f"shape of {what}, the first time?" if self.varies else f"shape of {what}?"


def make(subject: Subject, rng: Random) -> Item | None:
    ranked = []
    for check in subject.typical:
        for interest, item in _items(subject, check, rng):
            if interest > 0:
                ranked.append((interest + 2 * rng.random(), item))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def is_promising(subject: Subject) -> bool:
    """Whether the answer has a shape that takes a step or two to work out."""
    items = _items(subject, subject.typical[0], Random(0)) if subject.typical else []
    return any(interest >= PROMISING for interest, _ in items)


def _items(subject: Subject, check: Result, rng: Random) -> Iterator[tuple[float, Item]]:
    """An item for each place that is worth one, with how interesting it is."""
    traces = [trace for fill in FILLS if (trace := subject.trace(check, fill=fill))]
    call = subject.call_note(check)
    if len(traces) < len(FILLS) or not call:
        return
    places = list(_places(subject.listing.tree(), traces))
    given = _given_shapes(traces[0])
    seen = given | {place.shape for place in places}
    for place in places:
        wrong = _wrong_shapes(place.shape, given, seen, rng) if _is_worth_asking(place, given, subject) else []
        if not wrong:
            continue
        line = place.node.lineno
        item = Item(
            question=subject.question.name,
            kind=ItemKind.SHAPE,
            lines=subject.listing.printed({line: place.comment}),
            notes=[f"Called with:  {call}"],
            text=f"In this call, what is the shape that the comment in line {line} asks for?",
            right=f"`{place.shape}`",
            wrong=[f"`{shape}`" for shape in wrong],
            explanation=_explanation(place, places),
            case=probe_of(check).key,
        )
        yield _interest(place, places) - 2 * (place.shape in given), item


def _places(function: ast.FunctionDef, traces: list[Trace]) -> Iterator[Place]:
    """The expressions whose shape follows from the outline of the call, inner ones first."""
    unknown = _unknown_names(function, traces[0])
    for statement, node in _expressions(function, function):
        shapes, *when_filled = [trace.shapes.get(span_of(node), []) for trace in traces]
        if not shapes or shapes[0] is None or any(other != shapes for other in when_filled) or _uses(node, unknown):
            continue
        is_whole = getattr(statement, "value", None) is node
        name = ""
        if is_whole and isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            name = statement.targets[0].id
        is_returned = is_whole and isinstance(statement, ast.Return)
        yield Place(node, shapes[0], name, is_returned=is_returned, varies=len(shapes) > 1)


def _expressions(node: ast.AST, statement: ast.AST) -> Iterator[tuple[ast.AST, ast.expr]]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, SCOPES):
            yield from _expressions(child, child if isinstance(child, ast.stmt) else statement)
        if isinstance(child, COMPUTED) and not arguments.root_of(child):
            yield statement, child


def _unknown_names(function: ast.FunctionDef, trace: Trace) -> set[str]:
    """The inputs that have no outline, and every variable that may depend on one."""
    outlined = {argument.name for argument in trace.arguments if argument.outline}
    outlined.discard("self")  # An object holds more than its shape tells.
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
    root = arguments.root_of(node)
    if root:
        return ast.unparse(node) in names or (root != "self" and root in names)
    return any(_uses(child, names) for child in ast.iter_child_nodes(node))


def _given_shapes(trace: Trace) -> set[Shape]:
    return {shape for argument in trace.arguments for shape in argument.shapes}


def _is_worth_asking(place: Place, given: set[Shape], subject: Subject) -> bool:
    """Whether it takes some thought, and the paper can point at it without doubt."""
    if not 0 < len(place.shape) <= MAX_AXES or 0 in place.shape:
        return False
    is_mixed = len(given) > 1 and bool(place.name) and isinstance(place.node, ast.BinOp | ast.Call)
    if place.shape in given and not is_mixed and not _is_a_product(place.node):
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
    is_written_out = isinstance(place.node, ast.Call) and getattr(place.node.func, "attr", "") in MAKERS
    interest = min(len(earlier), 2) + min(len(place.shape), 2) + bool(place.name)
    return interest - is_returned - place.is_returned - 2 * is_written_out - min(_repeats(place.shape), 1)


def _wrong_shapes(right: Shape, given: set[Shape], seen: set[Shape], rng: Random) -> list[Shape]:
    """One slip, another, and both. Each of the four shapes is then as like the others as the right one is.

    Wrong shapes have more axes than the right one about as often as they have fewer.
    """
    sizes = {size for shape in seen for size in shape if 0 < size <= 2 * max(right) + 2}
    if len(sizes) < len(LETTERS) - 1:
        sizes |= {max(right) + 1, max(right) - 1} - {0, 1}
    for worked_out in set(right).difference(*given) - {1}:
        near = rng.choice((-2, -1, 1, 2)) if worked_out <= SMALL else rng.choice(sorted(sizes))
        sizes |= {worked_out + near, rng.choice((2 * worked_out, worked_out // 2))} - {0, 1}
    # The first axes of an argument, such as the batch's, tempt nobody to a slip.
    obvious = sum(any(shape[:end] == right[:end] for shape in given) for end in range(1, len(right) - 1))
    (more_axes,) = rng.choices((0, 1, -1), RANK_WEIGHTS.get(len(right), (1, 0, 0)))
    ranked = []
    for wrong in _squares(right, sorted(sizes)):
        if len({right, *wrong}) < len(LETTERS) or () in wrong:
            continue
        lengths = {len(shape) - len(right) for shape in wrong}
        tempting = min(sum(shape in seen for shape in wrong), 2)
        standing_out = sum(_repeats(shape) > _repeats(right) or shape.count(1) > right.count(1) for shape in wrong)
        standing_out += sum(shape[:obvious] != right[:obvious] for shape in wrong)
        if lengths <= {0, 1} or lengths <= {0, -1}:
            is_as_drawn = lengths | {0} == {0, more_axes}
            ranked.append((3 * is_as_drawn + tempting - standing_out + 2 * rng.random(), wrong))
    return max(ranked)[-1] if ranked else []


def _squares(right: Shape, sizes: list[int]) -> Iterator[list[Shape]]:
    slips = list(_slips(right, sizes))
    for first, second in itertools.combinations(slips, 2):
        if not first.keys() & second.keys():
            yield [_slipped(right, slip) for slip in (first, second, first | second)]
    for slip, axis in itertools.product(slips, range(1, len(right))):
        other = _slipped(right, slip)
        if len(other) >= len(right):
            yield [other, _swapped(right, axis), _swapped(other, axis)]
    if len(right) == 1:
        for others in itertools.combinations(sizes, len(LETTERS) - 1):
            yield [(size,) for size in others]


def _slips(shape: Shape, sizes: list[int]) -> Iterator[Slip]:
    """An axis is lost, has another's size, or is one too many. The axis len(shape) is a new one."""
    for axis, size in enumerate(shape):
        yield {axis: ()}
        for other in sizes:
            if other != size:
                yield {axis: (other,)}
    for size in sizes if len(shape) < 3 else []:
        yield {len(shape): (size,)}


def _swapped(shape: Shape, axis: int) -> Shape:
    """With this axis and the one before it in each other's place."""
    return *shape[: axis - 1], shape[axis], shape[axis - 1], *shape[axis + 1 :]


def _slipped(shape: Shape, slip: Slip) -> Shape:
    axes = {axis: (size,) for axis, size in enumerate(shape)} | slip
    return tuple(size for axis in sorted(axes) for size in axes[axis])


def _repeats(shape: Shape) -> int:
    return len(shape) - len(set(shape))


def _explanation(place: Place, places: list[Place]) -> str:
    steps: dict[str, Shape] = {}
    for other in places[: places.index(place)]:
        is_part = any(node is other.node for node in ast.walk(place.node))
        is_step = is_part and other.shape not in (place.shape, *steps.values()) and len(other.label) <= MAX_EXPRESSION
        if other.name or is_step:
            steps[other.label] = other.shape
    said = [f"`{label}` is {shape}" for label, shape in steps.items()][-MAX_STEPS_SHOWN:]
    start = f"On the way, {', '.join(said)}. " if said else ""
    return f"{start}In line {place.node.lineno}, `{place.label}` has shape {place.shape}."
