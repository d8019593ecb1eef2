"""What a notebook installs. Colab is stood in for by a list of its versions, and pip by a function that takes notes."""

import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

from autograder.build import versions
from hwkit.student import packages
from hwkit.student.notebook import setup
from support import COURSE, write

COLAB = {"numpy": "2.1.3", "pytest": "8.4.2", "torch": "2.11.0+cu128", "transformers": "5.15.0"}


@pytest.fixture
def provided(monkeypatch, tmp_path):
    """Provides some requirements on the stand-in, and returns pip's constraints and what it was asked for."""

    def version(name):
        if name not in COLAB:
            raise metadata.PackageNotFoundError(name)
        return COLAB[name]

    asked = []

    def install(constraint, *requirements, quiet):
        asked.append((Path(constraint.removeprefix("--constraint=")).read_text().split(), list(requirements)))
        return True

    monkeypatch.setattr(metadata, "version", version)
    monkeypatch.setattr(metadata, "packages_distributions", lambda: {name: [name] for name in COLAB})
    monkeypatch.setattr(packages, "install", install)
    monkeypatch.setitem(sys.modules, "transformers", SimpleNamespace(__file__="transformers/__init__.py"))

    def provide(*lines):
        assert setup.provide(write(tmp_path, {"needs.txt": "\n".join(lines)}) / "needs.txt")
        return asked

    return provide


def test_what_colab_has_serves_every_assignment():
    lines = [*versions.STUDENT_TOOLS, versions.STUDENT_TORCH]
    for folder in sorted((COURSE.root / "assignments").glob("hw*")):
        lines += COURSE.assignment(folder.name).config.experiment_packages
    requirements = [requirement for requirement in map(Requirement, lines) if requirement.name in COLAB]
    assert {requirement.name for requirement in requirements} == set(COLAB)
    assert [str(each) for each in requirements if not each.specifier.contains(COLAB[each.name])] == []


def test_an_imported_package_is_not_upgraded(provided, capsys):
    assert provided("transformers>=5.27", "numpy>=2") == []
    assert "goes on with transformers 5.15.0" in capsys.readouterr().out


def test_a_missing_package_may_not_bring_an_upgrade_with_it(provided):
    ((constraints, requirements),) = provided("mlxtend>=0.23", "torch>=2.6")
    assert requirements == ["mlxtend>=0.23"]
    assert {"numpy==2.1.3", "torch==2.11.0+cu128", "transformers==5.15.0"} <= set(constraints)
