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
    # pip's torch is a CUDA build of several GB.
    torch = {"pytorch-cpu": TORCH} if manifest.framework == "torch" else {}
    return [f"{name}={version}" for name, version in {"python": PYTHON, "numpy": NUMPY, **torch, **TOOLS}.items()]


def grader_versions(manifest: Manifest) -> list[str]:
    torch = [f"torch {TORCH}"] if manifest.framework == "torch" else []
    return [f"Python {PYTHON}", f"numpy {NUMPY}", *torch, *(name.replace("==", " ") for name in manifest.packages)]


def test_requirements(manifests: list[Manifest]) -> list[str]:
    return STUDENT_TOOLS + [STUDENT_TORCH] * any(manifest.framework == "torch" for manifest in manifests)
