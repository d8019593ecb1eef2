"""Which installed packages a worker can import: the same on every route, whatever else a machine has."""

from __future__ import annotations

import os
import sys
import sysconfig
from collections.abc import Sequence
from importlib import machinery
from types import ModuleType

OWN_PACKAGES = ("autograder", "hwkit")


def is_standard(folder: str) -> bool:
    """Whether an entry of sys.path holds a part of the standard library."""
    standard = os.path.dirname(os.__file__)
    return folder in (standard, sysconfig.get_path("stdlib")) or os.path.basename(folder) == "lib-dynload"


class OfferedOnly(machinery.PathFinder):
    """Python's search for modules, to which every installed package that is not offered looks absent."""

    def __init__(self, modules: set[str]) -> None:
        self._modules = modules
        self._installed = {entry for entry in sys.path if not is_standard(entry)}

    def install(self) -> None:
        """Other finders go, since those of editable installs would offer more."""
        sys.meta_path[:] = [machinery.BuiltinImporter, machinery.FrozenImporter, self]

    def find_spec(  # type: ignore[override]
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        if fullname.partition(".")[0] in OWN_PACKAGES:
            return None  # Only on some routes could a worker read the parts that are not loaded yet.
        if path is None and fullname not in self._modules:
            path = [entry for entry in sys.path if entry not in self._installed]
        return super().find_spec(fullname, path, target)
