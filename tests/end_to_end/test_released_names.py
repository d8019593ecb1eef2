"""A program that follows a release's manual keeps working: its imports, commands, flags and stubs are still there."""

import json
import pkgutil
import sys

import pytest

from support import COURSE, HW01, ROOT, run, succeed, unpack

NAMES = {
    "autograder.catalog": "alternative banned edit mistake reference",
    "autograder.cli": "main",
    "autograder.otter_plugin": "Gradework",
    "autograder.replay": "replay",
    "hwkit": "check experiment hint start status submit",
    "hwkit.fixtures": "agree check measure observe rng",
    "hwkit.hub": "FOLDER_HELP fetch",
    "hwkit.lab": "COLOURS Lab LabError read_own_text run",
    "hwkit.mnist": "FOLDER_HELP load",
    "hwkit.plugin": "pytest_addoption",
    "hwkit.stand_in": "call_with choose through_torch",
    "hwkit.testing": """
        FLOAT32 GRADIENTS SECOND_CALL call cases either empty float_tensors floats in_float32 large load long_axis
        randn second_call size_one tiny unscaled when with_gradients
    """,
}
COMMANDS = {
    "list": "",
    "build": "--out --update --seed",
    "sync": "",
    "grade": "--json --explain --seed",
    "verify": "--mutants --question",
    "rehearse": "--seed",
    "grade-class": """
        --out --from --groups --gradebook --column --unscaled --keep-higher --due --adjustments --earlier --lines
        --jobs --seed
    """,
    "term": "--out",
    "init": "",
    "new": "--kind",
}
STUDENT_COMMANDS = {
    "hwkit status": "",
    "hwkit watch": "",
    "hwkit hint": "--all",
    "hwkit submit": "--file",
    "hwkit install": "--experiment",
    "pytest": "--question --first-unfinished --summary-only --pictures",
}


@pytest.mark.parametrize("module", NAMES)
def test_every_released_name_imports(module):
    for name in NAMES[module].split():
        assert pkgutil.resolve_name(f"{module}:{name}") is not None


@pytest.mark.parametrize("command", COMMANDS)
def test_every_released_command_keeps_its_flags(command):
    assert {"--course", *COMMANDS[command].split()} <= set(succeed(command, "--help").split())


def test_every_released_command_of_a_student_keeps_its_flags(dist, tmp_path):
    home = unpack(dist / f"{HW01.name}-student.zip", tmp_path)
    for command, flags in STUDENT_COMMANDS.items():
        done = run(sys.executable, "-m", *command.split(), "--help", cwd=home)
        assert done.returncode == 0, done.stdout
        assert set(flags.split()) <= set(done.stdout.replace("=", " ").split())


def test_the_stubs_keep_their_signatures():
    released = json.loads((ROOT / "tests/released/signatures.json").read_text())
    for name, signatures in released.items():
        solution = COURSE.assignment(name).solution
        assert {function: solution.signature(function) for function in signatures} == signatures
