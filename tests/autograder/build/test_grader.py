"""What an autograder zip ships."""

import ast

from autograder.build import grader
from autograder.files import read_tree
from support import ROOT, contents


def imported_by(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_shipped_module_imports_one_that_stays_behind():
    shipped = {name: data for name, data in grader.engine_files().items() if name.endswith(".py")}
    engine = read_tree(ROOT / "autograder", "autograder/")
    kit = read_tree(ROOT / "student_template/hwkit", "hwkit/")
    behind = {name.removesuffix(".py").removesuffix("/__init__") for name in (engine | kit).keys() - shipped.keys()}
    assert {"hwkit/student", "autograder/classes", "autograder/build"} <= behind
    for name, source in shipped.items():
        assert behind.isdisjoint(module.replace(".", "/") for module in imported_by(source)), name


def test_of_the_solutions_folder_it_has_only_what_grading_loads(dist_of):
    names = contents(dist_of("hw02") / "hw02_backprop-autograder.zip")
    private = {name.rpartition("/")[2] for name in names if "/solutions/" in name}
    assert private == {"backprop.py", "test_hidden.py", "mistakes.py", "alternatives.py"}
