"""Makes the experiment of a composed assignment out of what is left of each source's."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from autograder.build.references import EXPERIMENT_FILE
from autograder.compose import parts, scopes
from autograder.compose.parts import ENTRY
from autograder.compose.picks import Pick
from autograder.compose.script import Import, Script, Statement, merged, set_apart, suffixed

DOCSTRING = "Puts your functions to work, and shows the results: `python experiment.py`."
NEEDED = (Import("", "argparse"), Import("pathlib", "Path"), Import("hwkit.lab", "Lab"), Import("hwkit.lab", "run"))
MAIN = "__name__ == '__main__'"


@dataclass
class Experiment:
    """What is left of one source's experiment. Each of `set_up` is a statement of its main block, such as an option."""

    script: Script
    set_up: list[str]
    names: dict[str, str] = field(default_factory=dict)  # Of its functions: the old, and the new.
    flags: dict[str, str] = field(default_factory=dict)  # Of the options that had to be renamed.
    labels: dict[str, str] = field(default_factory=dict)  # Likewise of its figures and results.

    def in_words(self, text: str) -> str:
        """A text or code of its source, with the options' new names."""
        for old, new in self.flags.items():
            text = re.sub(rf"{old}(?![\w-])", new, text)
            text = re.sub(rf"\bargs\.{_dest(old)}\b", f"args.{_dest(new)}", text)
        return text


def cut(pick: Pick, siblings: Mapping[str, Script], left_out: list[str]) -> Experiment | None:
    """Adds a line to `left_out` for each part that cannot run."""
    path = pick.source.public / EXPERIMENT_FILE
    if not path.is_file():
        return None
    script = Script.read(path)
    main = next((each for each in script.statements if _is_main(each.node)), None)
    is_function = any(isinstance(each.node, ast.FunctionDef) and ENTRY in each.binds for each in script.statements)
    set_up = _set_up(main) if main and is_function else None
    if set_up is None:
        left_out.append("the experiment: it does not end in `run(experiment, ...)` under a main guard")
        return None
    others = tuple(statement for statement in script.statements if statement != main)
    found = parts.cut(replace(script, statements=others), siblings, pick)
    for part, questions in found.lacking.items():
        lacking = ", ".join(name for name in pick.needs.questions if name in questions)
        subject = "the experiment" if part == ENTRY else f"the experiment's part {part}"
        left_out.append(f"{subject}, which needs {lacking}")
    if found.script is None:
        return None
    kept = found.script.keeping(_is_effect, [ENTRY])
    used = scopes.attributes(kept.tree)
    for name in kept.packages & siblings.keys():
        used |= scopes.attributes(siblings[name].tree)
    set_up = [text for text in set_up if not _flag(text) or _dest_of(text) in used]
    kept = found.script.keeping(_is_effect, [ENTRY, *scopes.read(ast.parse("\n".join(set_up)))])
    functions = [each.node.name for each in kept.statements if isinstance(each.node, ast.FunctionDef)]
    return Experiment(kept, set_up, names={name: name for name in functions})


def set_labels_apart(experiments: Mapping[str, Experiment]) -> None:
    """Rename the options that mean different things, and the figures and results that would replace each other."""
    options = dict[str, str]()
    labels = set[str]()
    for key, experiment in experiments.items():
        for text in filter(_flag, experiment.set_up):
            if options.setdefault(_flag(text), _kind(text)) != _kind(text):
                experiment.flags[_flag(text)] = f"{_flag(text)}-{key.replace('_', '-')}"
        own = {str(label.value) for statement in experiment.script.statements for label in _labels(statement)}
        experiment.labels = {label: f"{label}_{key}" for label in own & labels}
        labels |= own


def joined(experiments: Mapping[str, Experiment], filename: str) -> Script:
    """One experiment that runs the others in turn. `filename` is the answer file's."""
    scripts = {}
    for key, experiment in experiments.items():
        script = experiment.script.mapped(partial(_relabelled, experiment=experiment))
        scripts[key] = replace(script, imports=(*NEEDED, *script.imports))
    renames = set_apart(scripts)
    set_up = dict[str, str]()
    for key, experiment in experiments.items():
        if len(experiments) > 1:
            renames[key][ENTRY] = suffixed(ENTRY, key)
        experiment.names |= {old: new for old, new in renames[key].items() if old in experiment.names}
        for text in experiment.set_up:
            text = Statement(experiment.in_words(text)).renamed(renames[key]).text
            set_up.setdefault(_flag(text) or text, text)
    whole = merged(DOCSTRING, [script.renamed(renames[key]) for key, script in scripts.items()])
    ending = []
    if len(experiments) > 1:
        ending.append(_block("def experiment(lab: Lab) -> None:", _in_turn(scripts, renames)))
    main = ["parser = argparse.ArgumentParser(description=__doc__)", *set_up.values()]
    main.append(f'run(experiment, Path(__file__).with_name("{filename}"), parser)')
    ending.append(_block('if __name__ == "__main__":', main))
    return replace(whole, statements=(*whole.statements, *ending))


def _in_turn(scripts: Mapping[str, Script], renames: Mapping[str, Mapping[str, str]]) -> list[str]:
    """The calls of the sources' experiments. Each starts with as many of torch's threads as it would have alone."""
    setters = [key for key in list(scripts)[:-1] if "set_num_threads" in scopes.attributes(scripts[key].tree)]
    lines = ["import torch\n", "threads = torch.get_num_threads()"] if setters else []
    for key in scripts:
        lines.append(f"{renames[key][ENTRY]}(lab)")
        if key in setters:
            lines.append("torch.set_num_threads(threads)")
    return lines


def _block(head: str, statements: list[str]) -> Statement:
    return Statement(head + "\n" + textwrap.indent("\n".join(statements), "    "))


def _is_effect(statement: Statement) -> bool:
    return not statement.binds


def _is_main(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == MAIN


def _set_up(main: Statement) -> list[str] | None:
    """The statements of a main block but the parser's making and the run. None if it has another form."""
    assert isinstance(main.node, ast.If)
    *before, last = main.node.body
    if not ast.unparse(last).startswith(f"run({ENTRY},"):
        return None
    lines = main.text.split("\n")
    found = []
    for node in before:
        if not ast.unparse(node).startswith("parser = "):
            own = lines[node.lineno - 1 : node.end_lineno]
            found.append("\n".join(line.removeprefix(" " * node.col_offset) for line in own))
    return found


def _option(text: str) -> ast.Call | None:
    node = ast.parse(text).body[0]
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return node.value if ast.unparse(node.value.func) == "parser.add_argument" else None
    return None


def _flag(text: str) -> str:
    """The flag that a statement adds to the parser, if it adds one."""
    call = _option(text)
    return max(scopes.texts(ast.Tuple(call.args)), key=len, default="") if call else ""


def _settings(text: str) -> dict[str | None, str]:
    call = _option(text)
    return {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords} if call else {}


def _kind(text: str) -> str:
    """What an option takes, and what its help says that it is for. Two that agree in this can be one."""
    return str({key: value for key, value in _settings(text).items() if key != "metavar"})


def _dest_of(text: str) -> str:
    return _settings(text).get("dest", _dest(_flag(text))).strip("'")


def _dest(flag: str) -> str:
    return flag.lstrip("-").replace("-", "_")


def _labels(statement: Statement) -> Iterator[ast.Constant]:
    """The names under which it saves a figure or a result."""
    for node in ast.walk(statement.tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("lab.save", "lab.result")):
            for argument in node.args[:2]:
                if isinstance(argument, ast.Constant) and isinstance(argument.value, str):
                    yield argument


def _relabelled(statement: Statement, experiment: Experiment) -> Statement:
    new = experiment.labels
    statement = statement.edited(
        {node: f'"{new[str(node.value)]}"' for node in _labels(statement) if node.value in new}
    )
    return replace(statement, text=experiment.in_words(statement.text))
