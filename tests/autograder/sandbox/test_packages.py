"""A worker imports what the zip's image offers, whatever else this machine has."""

import pytest

from hwkit.core.running.offered import offered
from support import COURSE, entry, lost, starting_with, write

TARGET = "gaussian_basis"


def test_a_package_brings_what_it_requires_and_only_the_extras_that_are_asked_for(tmp_path, monkeypatch):
    def installed(name, module, *requirements):
        lines = [f"Name: {name}", "Version: 1", *(f"Requires-Dist: {text}" for text in requirements)]
        return {f"{name}-1.dist-info/METADATA": "\n".join(lines), f"{name}-1.dist-info/RECORD": f"{module}.py,,"}

    files = installed("a_kit", "a", "b-kit", 'c-kit; extra == "more"', 'd-kit; python_version < "3"')
    files |= installed("b_kit", "b", "a-kit") | installed("c_kit", "c") | installed("d_kit", "d")
    monkeypatch.syspath_prepend(write(tmp_path, files))
    assert offered("numpy", ["A.Kit>=1"]).modules & set("abcd") == set("ab")
    assert offered("numpy", ["a-kit[more]"]).modules & set("abcd") == set("abc")
    assert offered("numpy", ["a-kit", "e-kit==2"]).missing == ["e-kit==2"]


@pytest.mark.parametrize("code", ["import torch", "import importlib; importlib.import_module('psutil')"])
def test_a_package_that_is_only_installed_here_is_absent(grade, code):
    results = grade(starting_with(TARGET, code))
    assert lost(results) == {TARGET}
    assert "No module named" in entry(results, TARGET)["output"]


def test_an_answer_can_do_without_it_and_a_helper_can_have_its_name(grade):
    code = "import importlib.util, yaml\nassert yaml.IS_MINE and not importlib.util.find_spec('torch')"
    text = "import matplotlib.pyplot as plt\n" + starting_with(TARGET, code)
    assert grade({"regression.py": text, "yaml.py": "IS_MINE = True"})["score"] == 100


@pytest.mark.full
def test_what_torch_imports_only_where_it_is_installed_is_absent_too(grade_torch):
    results = grade_torch(starting_with("causal_mask", "import tqdm", COURSE.assignment("hw06")))
    assert lost(results) == {"causal_mask"}
