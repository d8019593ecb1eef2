"""Cuts a source's experiment down to the parts that can run on the picked questions."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from autograder.compose import scopes
from autograder.compose.picks import Pick
from autograder.compose.script import Script, Statement
from hwkit.core.loading import names

ENTRY = "experiment"
SHOWING = ("save", "result")  # Methods of a lab.
Compound = ast.If | ast.With | ast.Try | ast.For
Preparation = ast.Assign | ast.AnnAssign | ast.Import | ast.ImportFrom


@dataclass(frozen=True)
class Cut:
    """What is left of an experiment, if any part is, and the questions that each of the other parts lacks."""

    script: Script | None
    lacking: dict[str, set[str]]


class Reach:
    """What code in an experiment needs of the student's module. `siblings` are the modules beside it."""

    def __init__(self, script: Script, siblings: Mapping[str, Script], pick: Pick) -> None:
        self._pick = pick
        self._siblings = siblings
        scripts = [script, *siblings.values()]
        self._libraries = {each.binds for script in scripts for each in script.imports} - siblings.keys()
        self._uses = dict[str, set[str]]()
        self._mentions = dict[str, set[str]]()
        for statement in [statement for script in scripts for statement in script.statements]:
            for name in statement.binds:
                self._uses.setdefault(name, set()).update(self._used(statement.tree))
                self._mentions.setdefault(name, set()).update(self._mentioned(statement.tree))

    def lacking(self, node: ast.AST) -> set[str]:
        return self._pick.needs.of_callers(self._all_mentioned(node)) & self._pick.absent

    def part(self, node: ast.stmt) -> str:
        """The function that a statement such as `train(lab, text)` calls. Nothing for any other statement.

        `model = train(lab)` is a part too if it shows a result, and otherwise only prepares one.
        """
        if not (isinstance(node, ast.Expr | ast.Assign) and isinstance(node.value, ast.Call)):
            return ""
        if "lab" not in [ast.unparse(argument) for argument in node.value.args]:
            return ""
        if isinstance(node, ast.Assign) and self._all_mentioned(node).isdisjoint(SHOWING):
            return ""
        return ast.unparse(node.value.func).rpartition(".")[2]

    def _all_mentioned(self, node: ast.AST) -> set[str]:
        mentioned = self._mentioned(node)
        for name in names.reachable(self._used(node), self._uses):
            mentioned |= self._mentions.get(name, set())
        return mentioned

    def _used(self, node: ast.AST) -> set[str]:
        found = scopes.read(node)
        for inner in ast.walk(node):
            if isinstance(inner, ast.Attribute) and ast.unparse(inner.value) in self._siblings:
                found.add(inner.attr)
            elif isinstance(inner, ast.ImportFrom) and inner.module in self._siblings:
                found |= {alias.name for alias in inner.names}
        return found

    def _mentioned(self, node: ast.AST) -> set[str]:
        """Which object is the student's module cannot be read, so every attribute counts but a library's."""
        found = scopes.texts(node)
        for inner in ast.walk(node):
            if isinstance(inner, ast.Attribute) and not names.owner(inner) & self._libraries:
                found.add(inner.attr)
        return found


def cut(script: Script, siblings: Mapping[str, Script], pick: Pick) -> Cut:
    """`script` has a function `experiment`, and no main block."""
    entry = next(statement for statement in script.statements if ENTRY in statement.binds)
    assert isinstance(entry.node, ast.FunctionDef)
    body = entry.node.body
    reach = Reach(script, siblings, pick)
    lacking = dict[ast.stmt, set[str]]()
    _find_lacking(body, reach, lacking, lost={})
    gone = set(lacking)
    while idle := _idle(body, gone, reach):
        gone |= idle
    lacking_parts = dict[str, set[str]]()
    for node, questions in lacking.items():
        for inner in filter(reach.part, _within([node], set())):
            lacking_parts[reach.part(inner)] = questions | reach.lacking(inner)
    if gone and not any(reach.part(node) for node in _within(body, gone)):
        return Cut(None, lacking_parts or {ENTRY: set[str]().union(*lacking.values())})
    shorter = _without(entry, body, gone)
    statements = tuple(shorter if statement is entry else statement for statement in script.statements)
    return Cut(replace(script, statements=statements), lacking_parts)


def _find_lacking(
    body: list[ast.stmt], reach: Reach, lacking: dict[ast.stmt, set[str]], lost: dict[str, set[str]]
) -> None:
    """Note each statement that needs an absent question, or a variable in `lost` that such a statement sets."""
    for node in body:
        questions = set[str]()
        for head in _heads(node):
            questions |= reach.lacking(head).union(*(lost.get(name, ()) for name in _loaded(head)))
        if questions:
            lacking[node] = questions
            lost |= dict.fromkeys(names.bound(node), questions)
        else:
            for inner in _bodies(node):
                _find_lacking(inner, reach, lacking, lost)


def _idle(body: list[ast.stmt], gone: set[ast.stmt], reach: Reach) -> set[ast.stmt]:
    """The statements that served only those which are gone."""
    left = list(_within(body, gone))
    unused = _inputs(list(_within(body, set()))) - _inputs(left)
    idle = set[ast.stmt]()
    for node in left:
        is_emptied = isinstance(node, Compound) and gone.issuperset([*node.body, *getattr(node, "orelse", [])])
        is_preparation = isinstance(node, Preparation) and bool(names.bound(node)) and not reach.part(node)
        is_needless = is_preparation and names.bound(node) <= unused
        checks_nothing = _is_check(node) and bool(_inputs_of(node) & unused)
        if is_emptied or is_needless or checks_nothing:
            idle.add(node)
    return idle


def _inputs(nodes: list[ast.stmt]) -> set[str]:
    """The variables and attributes that these statements work with. To check one is not to work with it."""
    checks = {inner for node in nodes if _is_check(node) for inner in ast.walk(node)}
    return set[str]().union(*(_inputs_of(node) for node in nodes if node not in checks))


def _inputs_of(node: ast.stmt) -> set[str]:
    found = set[str]()
    for head in _heads(node):
        options = [inner for inner in ast.walk(head) if isinstance(inner, ast.Attribute)]
        found |= _loaded(head) | {f".{inner.attr}" for inner in options if ast.unparse(inner.value).endswith("args")}
    return found


def _is_check(node: ast.stmt) -> bool:
    """An `if` that only stops the run, or only prints a remark."""
    if not isinstance(node, ast.If) or node.orelse:
        return False
    return all(isinstance(inner, ast.Raise) or _is_remark(inner) for inner in node.body)


def _is_remark(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and _loaded(node) == {"print"}


def _loaded(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Load)}


def _bodies(node: ast.stmt) -> list[list[ast.stmt]]:
    if not isinstance(node, Compound):
        return []
    return [getattr(node, field, []) for field in ("body", "orelse", "finalbody")]


def _heads(node: ast.stmt) -> list[ast.AST]:
    """A simple statement itself, or what a compound one has beside its bodies."""
    if isinstance(node, Compound):
        return [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.stmt)]
    return [node]


def _within(body: list[ast.stmt], gone: set[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        if node not in gone:
            yield node
            for inner in _bodies(node):
                yield from _within(inner, gone)


def _without(entry: Statement, body: list[ast.stmt], gone: set[ast.stmt]) -> Statement:
    """A branch that is left empty beside another gets a `pass`."""
    emptied = [inner[0] for node in _within(body, gone) for inner in _bodies(node) if inner and gone.issuperset(inner)]
    return entry.without([node for node in gone if node not in emptied], passing=emptied)
