"""Makes the code of a composed assignment, and gathers its other files."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import tomlkit

import hwkit
from autograder.build import markdown
from autograder.build.references import EXPERIMENT_FILE, read
from autograder.build.texts import EARLIER_FOLDER
from autograder.compose import experiment, imports, reference, scopes, suites
from autograder.compose.experiment import Experiment
from autograder.compose.picks import Pick
from autograder.compose.script import Script, Statement, merged, set_apart
from autograder.course import private
from autograder.course.course import CONFIG_FILE
from autograder.errors import GradeworkError
from autograder.files import Tree, encoded, read_tree
from hwkit.core.model.manifest import DATA, HIDDEN_SUITE, PUBLIC_SUITE, STAND_INS, distribution_of

MISTAKES = "mistakes.py"
ALTERNATIVES = "alternatives.py"
EQUIVALENTS = "equivalents.toml"
PUBLIC_MODULE = PUBLIC_SUITE.removesuffix(".py")
TITLES = {
    PUBLIC_SUITE: "The public tests of {}. Run them with `pytest`; you need not read or change this file.",
    HIDDEN_SUITE: "The hidden tests of {}, beside the cases that the public generators make from the secret seed.",
    MISTAKES: "Wrong answers to {}, each with the sentence that a student is shown.",
    ALTERNATIVES: "Right answers to {} written in other ways.",
}


@dataclass
class Code:
    """What is left of one source's code."""

    pick: Pick
    reference: Script
    scripts: dict[str, Script]  # The suites and the catalogues, by file name.
    experiment: Experiment | None
    modules: dict[str, Script]  # The other modules that students get, by name.
    left_out: list[str]
    new_modules: dict[str, str] = field(default_factory=dict)  # For those whose name another source has taken.


def cut(pick: Pick) -> Code:
    source = pick.source
    left_out = list[str]()
    own = (source.manifest.filename, EXPERIMENT_FILE, PUBLIC_SUITE)
    modules = {path.stem: Script.read(path) for path in sorted(source.public.glob("[!.]*.py")) if path.name not in own}
    stand_ins = [name for name in modules if STAND_INS.fullmatch(f"{name}.py")]
    lab = experiment.cut(pick, {name: modules[name] for name in modules if name not in stand_ins}, left_out)
    users = [lab.script] if lab else []

    scripts = {name: suites.cut(Script.read(source.private / name), pick) for name in TITLES if name != PUBLIC_SUITE}
    borrowed = set[str]().union(*(imports.taken_from(each, PUBLIC_MODULE) for each in [*scripts.values(), *users]))
    scripts[PUBLIC_SUITE] = suites.cut(Script.read(source.public / PUBLIC_SUITE), pick, borrowed)
    users += [scripts[PUBLIC_SUITE], scripts[HIDDEN_SUITE]]
    modules = _modules_in_use(pick, modules, [*users, *scripts.values()])
    for name in modules.keys() & stand_ins:
        others = [module for other, module in modules.items() if other != name]
        modules[name] = _stand_ins_in_use(pick, modules[name], [*users, *others])

    called = set[str]().union(*(scopes.attributes(each.tree) for each in [*users, *modules.values()]))
    by_variants = suites.called_by_variants(scripts[MISTAKES]) | suites.called_by_variants(scripts[ALTERNATIVES])
    solution = reference.cut(pick, called.intersection(source.manifest.given), by_variants)
    return Code(pick, solution, scripts, lab, modules, left_out)


def joined(codes: list[Code], module: str, label: str, title: str) -> tuple[Tree, Tree]:
    """The files for assignments/ and those for solutions/. `label` is such as "homework 3"."""
    experiments = {code.pick.key: code.experiment for code in codes if code.experiment}
    experiment.set_labels_apart(experiments)
    public = _modules(codes, module)
    public_names = set_apart({code.pick.key: code.scripts[PUBLIC_SUITE] for code in codes})
    for code in codes:
        _follow_renames(code, module, public_names[code.pick.key])

    texts = {}
    for name, docstring in TITLES.items():
        scripts = {code.pick.key: code.scripts[name] for code in codes}
        renames = public_names if name == PUBLIC_SUITE else set_apart(scripts)
        if any("model-written" in script.docstring for script in scripts.values()):
            docstring += " Some or all are model-written."
        texts[name] = merged(docstring.format(label), [scripts[key].renamed(renames[key]) for key in scripts]).text
    texts[f"{module}.py"] = reference.joined(
        title, [code.pick for code in codes], [code.reference for code in codes]
    ).text
    public[PUBLIC_SUITE] = texts.pop(PUBLIC_SUITE).encode()
    if experiments:
        public[EXPERIMENT_FILE] = experiment.joined(experiments, f"{module}.py").text.encode()

    hidden = encoded(texts) | _equivalents(codes)
    for code in codes:
        _add(public, _data(code.pick), code.pick)
        _add(hidden, _private_files(code), code.pick)
    return public, hidden


def experiment_packages(code: Code) -> list[str]:
    """The source's, but for those that only code which is gone imported."""
    source = code.pick.source
    if not code.experiment:
        return []
    before = _libraries([Script.read(path) for path in source.public.glob("[!.]*.py")])
    gone = before - _libraries([code.experiment.script, *code.modules.values()])
    return [each for each in source.config.experiment_packages if distribution_of(each).replace("-", "_") not in gone]


def _libraries(scripts: list[Script]) -> set[str]:
    """What these import, themselves or through a module of the kit such as `mnist`."""
    found = set[str]()
    for script in scripts:
        found |= script.packages
        modules = imports.taken_from(script, "hwkit") | {each.module.removeprefix("hwkit.") for each in script.imports}
        for name in modules:
            found |= Script.read(Path(hwkit.__file__).with_name(f"{name}.py")).packages
    return found


def _modules_in_use(pick: Pick, modules: dict[str, Script], users: list[Script]) -> dict[str, Script]:
    """Those that the remaining code imports, and those that nothing ever did, which are for students to import."""
    source = pick.source
    before = [Script.read(path) for path in [*source.public.glob("[!.]*.py"), *source.private.glob("[!.]*.py")]]
    wanted = modules.keys() - set[str]().union(*map(_imported, before))
    wanted |= Script.read(source.solution.path).packages
    waiting = [*users, *(modules[name] for name in wanted & modules.keys())]
    while waiting:
        new = (_imported(waiting.pop()) & modules.keys()) - wanted
        wanted |= new
        waiting += [modules[name] for name in new]
    return {name: script for name, script in modules.items() if name in wanted}


def _stand_ins_in_use(pick: Pick, stand_ins: Script, users: list[Script]) -> Script:
    """Without what only the parts that are gone asked for. A name that the source never spelt out stays."""
    paths = [path for path in pick.source.public.glob("[!.]*.py") if not STAND_INS.fullmatch(path.name)]
    defined = set[str]().union(*(statement.binds for statement in stand_ins.statements))
    wanted = defined & _spelt_out(users)
    gone = (defined & _spelt_out(map(Script.read, paths))) - wanted
    if not gone:
        return stand_ins
    return stand_ins.keeping(lambda statement: not statement.binds, wanted | (defined - stand_ins.reached(gone)))


def _spelt_out(scripts: Iterable[Script]) -> set[str]:
    """The names that these may take from another module."""
    found = set[str]()
    for script in scripts:
        found |= scopes.attributes(script.tree) | scopes.texts(script.tree) | {each.name for each in script.imports}
        found |= {node.name for node in ast.walk(script.tree) if isinstance(node, ast.alias)}
    return found


def _imported(script: Script) -> set[str]:
    return script.packages | {_stand_ins_of(call) for statement in script.statements for call in _choices(statement)}


def _choices(statement: Statement) -> list[ast.Call]:
    calls = [node for node in ast.walk(statement.tree) if isinstance(node, ast.Call)]
    return [call for call in calls if ast.unparse(call.func) == "stand_in.choose"]


def _stand_ins_of(call: ast.Call) -> str:
    named = [scopes.texts(keyword.value) for keyword in call.keywords if keyword.arg == "module"]
    return min(named[0], default="") if named else "stand_ins"


def _modules(codes: list[Code], module: str) -> Tree:
    """The other modules that students get. One whose name is taken gets another, which `new_modules` notes."""
    taken = {module: ""}
    tree = {}
    for code in codes:
        texts = {
            name: _as_typed(script, code.pick.source.public / f"{name}.py") for name, script in code.modules.items()
        }
        clashing = [name for name, text in texts.items() if taken.setdefault(name, text) != text]
        for name in clashing:
            if name in code.reference.packages:
                raise GradeworkError(f"{code.pick.source.name} hands out {name}.py, and another file has that name.")
        code.new_modules = {name: f"{name}_{code.pick.key}" for name in clashing}
        for name, script in code.modules.items():
            changed = _with_new_modules(script, code, module)
            text = texts[name] if changed == script else changed.text
            text = code.experiment.in_words(text) if code.experiment else text
            tree[f"{code.new_modules.get(name, name)}.py"] = text.encode()
    return tree


def _as_typed(script: Script, path: Path) -> str:
    """The text of the file, unless the script is only a part of it."""
    return read(path) if script == Script.read(path) else script.text


def _with_new_modules(script: Script, code: Code, module: str) -> Script:
    def in_choices(statement: Statement) -> Statement:
        edits: dict[ast.expr, str] = {}
        for call in _choices(statement):
            new = code.new_modules.get(_stand_ins_of(call))
            named = [keyword.value for keyword in call.keywords if keyword.arg == "module"]
            last = call.keywords[-1].value
            if new and named:
                edits[named[0]] = f'"{new}"'
            elif new:
                edits[last] = f'{ast.get_source_segment(statement.text, last)}, module="{new}"'
        return statement.edited(edits)

    new_modules = code.new_modules | {code.pick.source.config.module: module}
    return imports.with_modules(script.mapped(in_choices), {old: new for old, new in new_modules.items() if old != new})


def _follow_renames(code: Code, module: str, public_names: dict[str, str]) -> None:
    def followed(script: Script) -> Script:
        return imports.with_names(_with_new_modules(script, code, module), PUBLIC_MODULE, public_names)

    code.scripts = {name: followed(script) for name, script in code.scripts.items()}
    if code.experiment:
        code.experiment.script = followed(code.experiment.script)


def _equivalents(codes: list[Code]) -> Tree:
    """The excused mutants of the code that is graded."""
    entries = []
    for code in codes:
        path = code.pick.source.private / EQUIVALENTS
        graded = code.reference.reached(name.partition(".")[0] for name in code.pick.graded)
        for entry in tomlkit.parse(read(path)).unwrap().get("equivalent", []) if path.is_file() else []:
            function = entry.get("function", "")
            is_asked = function in code.pick.needs.questions
            if function in code.pick.graded or (not is_asked and function.partition(".")[0] in graded):
                entries.append(entry)
    return {EQUIVALENTS: tomlkit.dumps({"equivalent": entries}).encode()} if entries else {}


def _data(pick: Pick) -> Tree:
    """The data, and what else the source hands out beside its code and its figures."""
    source = pick.source
    figures = markdown.figures(read(source.public / "README.md"))
    found = {}
    for name, content in read_tree(source.public, leave_out=("results/",)).items():
        is_made = name in ("README.md", CONFIG_FILE, *figures) or re.fullmatch(r"[^/]+\.py", name)
        if name.startswith(f"{DATA}/") or (private.is_declared(name, source.config.hand_out) and not is_made):
            found[name] = content
    return found


def _private_files(code: Code) -> Tree:
    """The other files of the source's folder in solutions/, but for scripts that no remaining code imports."""
    source = code.pick.source
    made = (*TITLES, EQUIVALENTS, source.manifest.filename, "rubric.md")
    imported = set[str]().union(*(script.packages for script in [code.reference, *code.scripts.values()]))
    found = {}
    for name, content in read_tree(source.private, leave_out=("results/", f"{EARLIER_FOLDER}/")).items():
        is_script = re.fullmatch(r"[^/]+\.py", name)
        if name not in made and (not is_script or name.removesuffix(".py") in imported):
            found[name] = content
    return found


def _add(tree: Tree, more: Tree, pick: Pick) -> None:
    for name, content in more.items():
        if tree.setdefault(name, content) != content:
            raise GradeworkError(
                f"{pick.source.name} and another source have different files called {name}. Rename one."
            )
