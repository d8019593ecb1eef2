"""Cuts a source's tests, mistakes and alternatives down to the picked questions."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from dataclasses import replace

from autograder.compose import imports, scopes
from autograder.compose.picks import Pick
from autograder.compose.script import Script, Statement
from hwkit.core.loading import names

READ_BY_PYTEST = ("pytestmark", "pytest_plugins")


def cut(script: Script, pick: Pick, roots: Iterable[str] = ()) -> Script:
    """The statements that declare something about a picked question, and what they and `roots` need."""
    constants = dict[str, set[str]]()
    statements = []
    wanted = []
    for statement in script.statements:
        statement = _without_absent_turns(statement, pick)
        _note_constants(statement.node, constants, pick)
        about = {call: _asked(call, constants, pick) for call in _declarations(statement.node)}
        foreign = [call for call, questions in about.items() if questions and questions <= pick.absent]
        is_picked = any(questions - pick.absent for questions in about.values())
        if isinstance(statement.node, names.Definition):
            statement = statement.without(foreign)  # Another variant may still call it.
        elif foreign and not is_picked:
            continue
        if is_picked or (not foreign and _acts_by_itself(statement)):
            wanted.append(statement)
        statements.append(statement)
    fixtures = {each.binds for each in script.imports} - script.reads  # No code mentions a fixture that is imported.
    script = replace(script, statements=tuple(statements))
    return script.keeping(wanted.__contains__, [*roots, *fixtures, *READ_BY_PYTEST])


def called_by_variants(catalogue: Script) -> set[str]:
    """The names that mistakes or alternatives may take from the reference, also in the text of an edit."""
    found = imports.taken_from(catalogue, "reference")
    for statement in catalogue.statements:
        for text in _edit_texts(statement.node):
            found.update(re.findall(r"(?<![\w.])(\w+)\(", text), [text])
    return found


def _without_absent_turns(statement: Statement, pick: Pick) -> Statement:
    """A loop such as `for name in ("first", "second")`, over the picked questions only."""
    loop = statement.node
    if not (isinstance(loop, ast.For) and isinstance(loop.iter, ast.List | ast.Tuple)):
        return statement
    turns = [turn for turn in loop.iter.elts if not scopes.texts(turn) & pick.absent]
    if len(turns) in (0, len(loop.iter.elts)):
        return statement
    return statement.edited({loop.iter: ast.unparse(ast.List(turns))})


def _edit_texts(node: ast.stmt) -> set[str]:
    """The strings of a statement, but for a sentence that is shown to students."""
    if isinstance(node, ast.Assign):
        return scopes.texts(node)
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        call = node.value
        return set[str]().union(*map(scopes.texts, [*call.args[2:3], *call.args[4:], *call.keywords]))
    return set()


def _declarations(node: ast.stmt) -> list[ast.Call]:
    """The calls that may declare a test or a variant: decorators, and calls that are statements."""
    if isinstance(node, names.Definition):
        return [call for call in node.decorator_list if isinstance(call, ast.Call)]
    calls = [inner.value for inner in ast.walk(node) if isinstance(inner, ast.Expr)]
    calls += [call for inner in ast.walk(node) if isinstance(inner, names.Definition) for call in inner.decorator_list]
    return [call for call in calls if isinstance(call, ast.Call)]


def _asked(call: ast.Call, constants: dict[str, set[str]], pick: Pick) -> set[str]:
    """The questions that a call's first argument may name."""
    keywords = [keyword.value for keyword in call.keywords if keyword.arg == "question"]
    arguments = call.args[:1] or keywords
    if not arguments or ast.unparse(call.func).endswith("parametrize"):
        return set()
    return _named(arguments[0], constants, pick)


def _named(node: ast.expr, constants: dict[str, set[str]], pick: Pick) -> set[str]:
    found = scopes.texts(node).intersection(pick.needs.questions)
    return found.union(*(constants.get(name, ()) for name in names.used(node)))


def _note_constants(node: ast.stmt, constants: dict[str, set[str]], pick: Pick) -> None:
    """Keep track of the names that stand for a question, as after `ADD, MUL = "Tensor.__add__", "Tensor.__mul__"`."""
    pairs = list[tuple[ast.expr, ast.expr]]()
    if isinstance(node, ast.Assign):
        pairs = [(target, node.value) for target in node.targets]
    elif isinstance(node, ast.For):
        pairs = [(node.target, node.iter)]
    for target, value in pairs:
        if isinstance(node, ast.Assign) and isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            pairs += zip(target.elts, value.elts, strict=False)
        else:
            constants |= dict.fromkeys(names.used(target), _named(value, constants, pick))


def _acts_by_itself(statement: Statement) -> bool:
    """Whether a statement matters although nothing mentions it by name, as a fixture or a call does."""
    decorators = [ast.unparse(each) for each in getattr(statement.node, "decorator_list", [])]
    return not statement.binds or any(each.partition("(")[0].endswith("fixture") for each in decorators)
