"""The versions on the grader, which are pinned, and those that a student's computer may have."""

from __future__ import annotations

from hwkit.core.model.manifest import Manifest

PYTHON = Manifest.python
MINIFORGE = "25.3.1-0"
NUMPY = "2.4.6"
TORCH = "2.14.1"
TOOLS = {"pytest": "9.1.1", "pytest-timeout": "2.4.0", "cloudpickle": "3.1.2", "psutil": "7.2.2", "nbformat": "5.10.4"}
STUDENT_TOOLS = ["numpy>=2.0,<3", "pytest>=8.4,<10", "pytest-timeout>=2.3,<3", "cloudpickle>=3,<4"]
STUDENT_TORCH = "torch>=2.4.1,<3"  # On Windows, earlier ones fail with numpy 2.
STUDENT_EXTRAS = ["matplotlib>=3.8", "nbformat>=5.9", "tqdm>=4.66", "watchfiles>=0.21"]


def conda_packages(manifest: Manifest) -> list[str]:
    pinned = {"python": PYTHON, "numpy": NUMPY}
    if manifest.framework == "torch":
        pinned["pytorch-cpu"] = TORCH  # pip's torch is a CUDA build of several GB.
    pinned |= TOOLS
    return [f"{name}={version}" for name, version in pinned.items()]


def grader_versions(manifest: Manifest) -> list[str]:
    """What the grader has, as the handout says it."""
    found = [f"Python {PYTHON}", f"numpy {NUMPY}"]
    if manifest.framework == "torch":
        found.append(f"torch {TORCH}")
    return found + [package.replace("==", " ") for package in manifest.packages]


def test_requirements(manifests: list[Manifest]) -> list[str]:
    """What a student needs to run the public tests of these assignments."""
    if any(manifest.framework == "torch" for manifest in manifests):
        return [*STUDENT_TOOLS, STUDENT_TORCH]
    return list(STUDENT_TOOLS)
