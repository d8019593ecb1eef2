"""Makes the reference solution of a composed assignment."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from autograder.compose import scopes
from autograder.compose.picks import Pick
from autograder.compose.script import Script, Statement, clashes, merged, suffixed
from autograder.errors import GradeworkError
from autograder.judge import markers
from hwkit.core.loading import names

SCOPE = re.compile(r"^(?:From ``([\w.]+)`` to|In) ``([\w.]+)``:\n", re.MULTILINE)


def cut(pick: Pick, for_students: Iterable[str], for_variants: Iterable[str]) -> Script:
    """A source's reference with the picked questions, and the given code that they or `for_students` need.

    What only the catalogued variants call, `for_variants`, becomes a hidden helper.
    """
    whole = _script(pick)
    holders = {name.partition(".")[0] for name in pick.questions}
    classes = {name.partition(".")[0] for name in pick.absent if "." in name}
    cut_down = classes & pick.needs.reached(pick.questions)
    script = whole.mapped(lambda each: _without_absent_methods(each, pick) if each.binds & cut_down else each)
    unpicked = {name.partition(".")[0] for name in pick.absent} - cut_down
    roots = {*holders, *cut_down, *for_students}
    for name in pick.questions:
        roots |= pick.needs.named_in(pick.source.solution.docstring(name))
    # No question uses these, so they are there for students to call.
    roots |= whole.binds - whole.reached(name.partition(".")[0] for name in pick.needs.questions)
    shown = script.reached(name for name in roots if not script.reached([name]) & unpicked)

    def is_effect(statement: Statement) -> bool:
        return not statement.binds and not script.reached(statement.reads) & unpicked

    def hidden_unless_shown(statement: Statement) -> Statement:
        is_definition = isinstance(statement.node, names.Definition)
        return _hidden(statement) if is_definition and not statement.binds & shown else statement

    kept = script.keeping(is_effect, [*shown, *for_variants]).mapped(hidden_unless_shown)
    libraries = [each for each in whole.imports if not each.module]  # An answer may use what the reference does not.
    return replace(kept, imports=(*libraries, *kept.imports))


def joined(title: str, picks: list[Pick], scripts: list[Script]) -> Script:
    """One reference. Students' code and the tests call its names, so only the name of a type can give way."""
    scripts = list(scripts)
    for first, second in itertools.permutations(reversed(range(len(picks))), 2):
        types = clashes(scripts[first], [scripts[second]]) & _types(scripts[first])
        scripts[first] = scripts[first].renamed({name: suffixed(name, picks[first].key) for name in types})
    for first, second in itertools.permutations(range(len(picks)), 2):
        clashing = clashes(scripts[first], [scripts[second]])
        clashing |= set(picks[first].questions).intersection(picks[second].questions)
        if clashing:
            name = min(clashing)
            raise GradeworkError(
                f"{name} means one thing in {picks[first].source.name} and another in {picks[second].source.name}, "
                f"and one file cannot hold both. Leave out {_users(name, picks[first], scripts[first])}, or else "
                f"{_users(name, picks[second], scripts[second])}."
            )
    return merged(_docstring(title, picks, scripts), scripts)


def _script(pick: Pick) -> Script:
    solution = pick.source.solution
    lines = list(solution.lines)
    for region in solution.regions:
        if not region.owner:
            lines[region.begin - 1] = ""
            lines[region.end - 1] = ""
    return Script.parse("\n".join(lines), hidden={helper.lineno for helper in solution.helpers})


def _without_absent_methods(statement: Statement, pick: Pick) -> Statement:
    holder = statement.node
    if not isinstance(holder, ast.ClassDef):
        return statement
    methods = [node for node in holder.body if isinstance(node, ast.FunctionDef)]
    absent = [node for node in methods if f"{holder.name}.{node.name}" in pick.absent]
    gone = {node.name for node in absent}
    aliases = [node for node in holder.body if isinstance(node, ast.Assign) and names.used(node) & gone]
    return statement.without([*absent, *aliases])


def _hidden(statement: Statement) -> Statement:
    """A definition as a hidden helper, which has no markers of its own."""
    lines = statement.text.split("\n")
    for region in reversed(list(markers.regions(lines))):
        lines[region.begin - 1 : region.end] = region.code
    return Statement("\n".join(lines), is_hidden=True)


def _types(script: Script) -> set[str]:
    """The names that only annotations, and other such names, mention."""
    definitions = [statement for statement in script.statements if isinstance(statement.node, names.Definition)]
    at_work = set[str]()
    for statement in definitions:
        at_work |= statement.binds | scopes.read(statement.tree, without=scopes.annotations_in(statement.tree))
    assignments = replace(script, statements=tuple(each for each in script.statements if each not in definitions))
    libraries = {each.binds for each in script.imports if not each.module}
    return (script.binds & script.reads) - assignments.reached(at_work) - libraries


def _users(name: str, pick: Pick, script: Script) -> str:
    users = [question for question in pick.questions if name in script.reached([question.partition(".")[0]])]
    return f"{', '.join(users or pick.questions)} of {pick.source.name}"


def _docstring(title: str, picks: list[Pick], scripts: list[Script]) -> str:
    """What a source says of all its questions is a part of their contracts, so it stays, under their names."""
    paragraphs = [f"{title}."]
    everything = [name for pick in picks for name in pick.questions]
    for pick, script in zip(picks, scripts, strict=True):
        for questions, text in _conventions(pick, script):
            first, *others = questions
            scope = f"From ``{first}`` to ``{others[-1]}``:" if others else f"In ``{first}``:"
            paragraphs.append(text if questions == everything else f"{scope}\n{text}")
    return "\n\n".join(paragraphs) + ("\n" if len(paragraphs) > 1 else "")


def _conventions(pick: Pick, script: Script) -> Iterator[tuple[list[str], str]]:
    """What a source's docstring says of the picked questions. If it was composed itself, it has several scopes."""
    general, *scoped = SCOPE.split(script.docstring.partition("\n")[2])
    if general.strip():
        yield pick.questions, general.strip()
    order = list(pick.needs.questions)
    for first, last, text in zip(scoped[::3], scoped[1::3], scoped[2::3], strict=True):
        start = order.index(first or last) if (first or last) in order else 0
        stop = order.index(last) + 1 if last in order else len(order)
        questions = [name for name in pick.questions if name in order[start:stop]]
        if questions:
            yield questions, text.strip()
