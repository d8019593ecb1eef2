"""A course of one tiny numpy assignment, which builds or verifies in a second or two.

Every question is the same one-line function under another name. It is sound, until a test replaces one of its parts.
"""

import shutil
from dataclasses import dataclass

from support import ROOT, succeed, write

ANSWER = "return 2 * abs(x)"
PUBLIC = """
@cases("NAME", when("some numbers are negative", 0.4, low=-3))
def test_NAME(rng, N=[4, 6, 9], low=1):
    return call(rng.uniform(low, low + 2, N))
"""
MISTAKES = """
edit("NAME", "signed", {"abs(x)": "x"}, "the sign is kept.")
"""
ALTERNATIVES = """
@alternative("NAME")
def by_adding(x):
    return abs(x) + abs(x)

@alternative("NAME")
def by_choosing(x):
    return np.maximum(2 * x, -2 * x)
"""
DEFINITION = '''

def NAME(x):
    """Twice the size of each number in x."""
    # BEGIN SOLUTION
    {answer}
    # END SOLUTION
'''
SETTINGS = """\
title = "Tiny"
version = "1"
module = "tiny"
framework = "numpy"
prerequisites = "None."
hours = 1
partial_credit = true
"""
SUITE_IMPORTS = "import numpy as np\nimport pytest\nfrom hwkit.testing import call, cases, when\n"
CATALOG_IMPORTS = "import numpy as np\nfrom autograder.catalog import alternative, banned, edit, mistake\n"


@dataclass(frozen=True)
class Parts:
    """What each file says of one question. NAME stands for the question's name."""

    answer: str = ANSWER
    public: str = PUBLIC
    hidden: str = ""
    mistakes: str = MISTAKES
    alternatives: str = ALTERNATIVES
    settings: str = ""


def tiny_course(root, questions, settings="", seed=4711):
    """Write the course in `root`. `questions` gives the Parts of each name; `settings` go into assignment.toml."""

    def for_each(text_of):
        return "".join(text_of(parts).replace("NAME", name) for name, parts in questions.items())

    config = for_each(lambda parts: f'\n[[questions]]\nname = "NAME"\npoints = 1\n{parts.settings}\n')
    regions = for_each(lambda parts: "\n<!-- question NAME -->\n<!-- end -->\n")
    definitions = for_each(lambda parts: DEFINITION.format(answer=parts.answer))
    public = {
        "assignment.toml": SETTINGS + settings + config,
        "README.md": "# Tiny\n\n<!-- overview -->\n<!-- end -->\n" + regions,
        "test_public.py": SUITE_IMPORTS + for_each(lambda parts: parts.public),
    }
    private = {
        "tiny.py": '"""Tiny."""\n\nimport numpy as np\n' + definitions,
        "test_hidden.py": SUITE_IMPORTS + for_each(lambda parts: parts.hidden),
        "mistakes.py": CATALOG_IMPORTS + for_each(lambda parts: parts.mistakes),
        "alternatives.py": CATALOG_IMPORTS + for_each(lambda parts: parts.alternatives),
    }
    write(root / "assignments/tiny", public)
    write(root / "solutions/tiny", private)
    write(root, {"course.toml": f"seed = {seed}\n"})
    shutil.copytree(ROOT / "student_template", root / "student_template", ignore=shutil.ignore_patterns("hwkit"))
    succeed("sync", "--course", root)
    return root


def answers(**bodies):
    """A submission, with this one-line body for each named question."""
    definitions = [f"def {name}(x):\n    {body}\n" for name, body in bodies.items()]
    return {"tiny.py": "import numpy as np\n" + "".join(definitions)}
