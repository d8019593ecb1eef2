"""Which installed packages an answer can import: the same on the grader and on the student's computer."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import metadata

from packaging.requirements import Requirement  # pytest brings it.
from packaging.utils import canonicalize_name

ALWAYS = ("numpy", "cloudpickle", "pytest")  # A probe may use these, and every route has them.


@dataclass
class Packages:
    """Some packages, with all that they require. `modules` are the top-level names that they are imported by."""

    installed: dict[str, metadata.Distribution] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    modules: set[str] = field(default_factory=set)


def offered(framework: str, requirements: Iterable[str]) -> Packages:
    """What an assignment offers its answers, beside the standard library."""
    packages = Packages()
    asked_for = [Requirement(text) for text in (*ALWAYS, framework, *requirements)]
    waiting = list(asked_for)
    seen = set()
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        if (name, *requirement.extras) in seen:
            continue
        seen.add((name, *requirement.extras))
        packages.modules.add(name.replace("-", "_"))  # conda installs some packages without their metadata.
        try:
            distribution = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            if requirement in asked_for:
                packages.missing.append(str(requirement))
            continue
        packages.installed[name] = distribution
        packages.modules |= _modules_of(distribution)
        waiting += _required_by(distribution, requirement.extras)
    return packages


def _required_by(distribution: metadata.Distribution, extras: set[str]) -> list[Requirement]:
    required = []
    for text in distribution.requires or []:
        if "extra ==" in text and not extras:
            continue  # Most are of this kind, and parsing them is slow.
        requirement = Requirement(text)
        marker = requirement.marker
        if marker is None or any(marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            required.append(requirement)
    return required


def _modules_of(distribution: metadata.Distribution) -> set[str]:
    listed = distribution.read_text("top_level.txt")
    if listed:
        return set(listed.split())
    record = distribution.read_text("RECORD") or ""
    entries = {line.partition("/")[0] for line in record.splitlines()}
    return {entry.partition(".")[0] for entry in entries}
