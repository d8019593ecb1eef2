"""The Python that stands for those of IPython's line magics which define names."""

from __future__ import annotations

import re
from collections.abc import Callable

PYLAB = "import numpy; import numpy as np; import matplotlib.pyplot as plt"
PYLAB_NAMES = "from numpy.fft import *; from numpy.random import *; from numpy.linalg import *; from numpy import *"
SHADOWED = ("abs", "all", "any", "bool", "divmod", "max", "min", "pow", "round", "sum")
RUN = re.compile(r"""%run +(?:-[a-z] +)*["']?(?:\./)?(?P<module>(?:[^\W\d]\w*/)*[^\W\d]\w*)(?:\.py)?["']?(?:\s.*)?""")
# These may define names that the grader will lack. With -i, a file sees the notebook's names, and an import does not.
DEFINES_NAMES = re.compile(r"%(run|load|store +-r|aimport)\b.*")
SHARES_NAMES = re.compile(r"%run +(-[a-z] +)*-i\b.*")


def as_python(magic: str, notebook: str, is_answer_file: Callable[[str], bool]) -> str:
    """One line that defines what the magic does, or nothing. `notebook` is the text of all the code cells."""
    if re.match(r"%pylab\b", magic):
        return PYLAB if "--no-import-all" in magic else _pylab(below=notebook.partition(magic)[2])
    run = RUN.fullmatch(magic)
    if not run or is_answer_file(f"{run['module']}.py"):
        return ""
    module = run["module"].replace("/", ".")
    # Unlike %run, a star leaves out the names that start with an underscore.
    private = set(re.findall(r"(?<![\w.])(_[a-zA-Z]\w*)\(", notebook))
    private -= set(re.findall(r"\b(?:def|class|import|as) +(\w+)", notebook))
    private -= set(re.findall(r"\b(_\w+) *=", notebook))
    return "; ".join(f"from {module} import {name}" for name in ["*", *sorted(private)])


def _pylab(below: str) -> str:
    """numpy's `min` takes the place of Python's only if the code `below` the magic calls it. What is above is safe."""
    unused = [name for name in SHADOWED if not re.search(rf"(?<![\w.]){name}\(", below)]
    restoring = [f"from builtins import {name}" for name in unused]
    return "; ".join([PYLAB, PYLAB_NAMES, *restoring])


def note(magic: str, python: str) -> str:
    """What a student must know of a magic that became `python`, if anything."""
    if python and SHARES_NAMES.fullmatch(magic):
        return f"The grader imports the file of `{magic[:80]}`, so that file needs its own imports."
    if not python and DEFINES_NAMES.fullmatch(magic):
        return f"The grader does not run `{magic[:80]}`. If an answer needs what it defines, copy that into a cell."
    return ""
