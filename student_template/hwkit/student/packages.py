"""Installs an assignment's requirements with pip. The Makefile runs it to get torch."""

from __future__ import annotations

import importlib
import importlib.util
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

NO_TORCH = (
    "pip could not install everything. There is no current torch for an Intel Mac or for Windows on ARM: "
    "there, use the notebook on Colab, as the README says."
)


def install(*arguments: str, quiet: bool = False) -> bool:
    """Run `pip install`, and return whether it worked. With `quiet`, only the end of a failure is shown."""
    command = [sys.executable, "-m", "pip", "install", *arguments]
    done = subprocess.run(command, check=False, capture_output=quiet, text=True, errors="replace")
    importlib.invalidate_caches()
    if done.returncode and quiet:
        print(*done.stderr.splitlines()[-5:], sep="\n")
    return not done.returncode


def in_use() -> dict[str, str]:
    """The versions of the packages that must not be replaced under this process, by their normalised names.

    Those are the imported ones, and torch, which takes gigabytes and must fit the computer's GPU.
    """
    from packaging.utils import canonicalize_name

    versions: dict[str, str] = {}
    for module, distributions in metadata.packages_distributions().items():
        imported = sys.modules.get(module)
        # A module without a file, such as `google`, is only a folder that several packages share.
        if module == "torch" or getattr(imported, "__file__", None):
            for name in distributions:
                with suppress(metadata.PackageNotFoundError, ValueError):  # An installation may have left half of one.
                    versions[canonicalize_name(name)] = metadata.version(name)
    return versions


def install_beside(kept: dict[str, str], requirements: list[str]) -> bool:
    """Install quietly, and return whether it worked. pip must leave the packages in `kept` at these versions."""
    with tempfile.TemporaryDirectory() as scratch:
        constraints = Path(scratch, "constraints.txt")
        constraints.write_text("".join(f"{name}=={version}\n" for name, version in kept.items()), encoding="utf-8")
        if install(f"--constraint={constraints}", *requirements, quiet=True):
            return True
    quoted = " ".join(f'"{requirement}"' for requirement in requirements)
    print(f"That could not be installed under a running kernel. Run `%pip install {quoted}` in a cell, and restart it.")
    return False


def prefer_cpu_torch(*arguments: str) -> None:
    """On Linux, pip's usual torch brings several GB of CUDA. uv knows where PyTorch keeps its CPU builds.

    Nothing is done if torch is there, or if pip's own index has a CPU build. After a failure pip goes on as usual.
    """
    if sys.platform != "linux" or importlib.util.find_spec("torch"):
        return
    offered = subprocess.run([sys.executable, "-m", "pip", "index", "versions", "torch"], capture_output=True)
    if b"+cpu" in offered.stdout or not install("uv", quiet=True):
        return
    command = [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable, "--torch-backend", "cpu"]
    done = subprocess.run([*command, *arguments], check=False)
    if done.returncode:
        print("The CPU build of torch could not be fetched, so pip takes its usual one, of several GB.")


def unmet(path: Path) -> Iterator[str]:
    """The lines of a requirements file that this Python does not satisfy."""
    from packaging.requirements import Requirement  # Jupyter and pytest both bring it.

    for line in path.read_text(encoding="utf-8").splitlines():
        if not line or line.startswith("-"):
            continue
        requirement = Requirement(line)
        try:
            version = metadata.version(requirement.name)
        except metadata.PackageNotFoundError:
            yield line
            continue
        if not requirement.specifier.contains(version, prereleases=True):
            yield line


if __name__ == "__main__":
    prefer_cpu_torch(*sys.argv[1:])
