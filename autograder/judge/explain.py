"""Writes a submission's failing hidden case as a script, for staff."""

from __future__ import annotations

import base64
import importlib
import inspect
import math
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from autograder.errors import GradeworkError
from autograder.judge import uploads
from autograder.judge.staging import admit
from autograder.judge.suite import Suite
from autograder.judge.workers import Sandbox
from hwkit.core.feedback.diagnose import diagnose
from hwkit.core.feedback.messages import Writer
from hwkit.core.loading import submissions
from hwkit.core.model.probe import Probe
from hwkit.core.values.plain import identical, plain

NUMPY_ARRAY = "np.array({}, dtype=np.{})"
TORCH_ARRAY = "torch.tensor({}, dtype=torch.{})"
SCRIPT = """\
{comment}
# For staff: this holds hidden inputs. It runs the submission WITHOUT confinement, so read that first.
# Usage: python THIS_SCRIPT [SUBMISSION]

import base64
import pickle
import sys
from math import inf, nan

import numpy as np
{torch}
from autograder.replay import Tolerance, replay

{probe}

expected = {expected}

replay(probe, expected, {tolerance!r}, sys.argv[1] if sys.argv[1:] else {path!r}, {course!r}, {name!r}, {question!r})
"""


def task(suite: Suite, sandbox: Sandbox, path: str, name: str) -> str:
    """The script for the submission at `path` and the question `name`."""
    job = suite.job
    question = job.manifest.question(name)
    if question is None:
        raise GradeworkError(f"No question is called {name}. Choose from: {', '.join(job.manifest.names)}")
    try:
        submission = admit(uploads.find(Path(path), job.manifest), job.manifest, sandbox, math.inf)
    except submissions.Refused as reason:
        raise GradeworkError(str(reason)) from None
    with submission.running(math.inf) as student:
        trial = suite.run(question, True, student, job.seed)
    if not trial.has_failed:
        return f"# {name} passes its hidden tests: there is no failing case.\n"
    # A check can be replayed as one probe, and a property cannot.
    failure = min(trial.failures, key=lambda failure: bool(failure.claim))
    if failure.probe is None or failure.expected is None:
        raise GradeworkError(f"{failure.case} fails before its first probe, so there is none to replay.")
    message = Writer(job.manifest, submission.loaded).write(failure, diagnose(trial))
    tests: dict[str, Any] = {case.id: case.item for case in suite.cases[name, True]}
    about = f"{failure.case}\n\n{message}\n\n{inspect.getsource(tests[failure.case].function)}"
    lines = about.replace("\0", "").splitlines()
    return SCRIPT.format(
        comment="\n".join(f"# {line}".rstrip() for line in lines),
        torch="import torch\n" if job.manifest.framework == "torch" else "",
        probe=_as_one_call(suite, failure.probe) or _as_a_pickle(failure.probe),
        expected=_literal(failure.expected.value, NUMPY_ARRAY),
        tolerance=failure.probe.tolerance,
        path=path,
        course=str(job.archive or job.root),
        name=job.manifest.name,
        question=name,
    )


def _as_one_call(suite: Suite, probe: Probe) -> str:
    """The probe as one call with its inputs written out. Empty if that is not all it does."""
    manifest = suite.job.manifest
    expected = suite.reference.expected(probe)
    if len(expected.calls) != 1:
        return ""
    call = expected.calls[0]
    question = manifest.question(call.function)
    if question is None:
        return ""
    array = TORCH_ARRAY if manifest.framework_of(question.name) == "torch" else NUMPY_ARRAY
    text = "\ndef probe(hw):\n"
    arguments = []
    for index, (name, value) in enumerate(call.arguments.items()):
        text += f"    {name} = {_literal(value, array)}\n"
        is_in_place = question.parameters[index : index + 1] == [name]
        arguments.append(name if is_in_place else f"{name}={name}")
    text += f"    return hw.{call.function}({', '.join(arguments)})\n"

    namespace: dict[str, Any] = {"np": np, "inf": math.inf, "nan": math.nan}
    namespace[manifest.framework] = importlib.import_module(manifest.framework)
    with suppress(Exception):  # An argument may have no literal.
        exec(text, namespace)
        value = plain(namespace["probe"](suite.reference.homework.module))
        if identical(value, expected.value):
            return text
    return ""


def _as_a_pickle(probe: Probe) -> str:
    pickled = "\n".join(textwrap.wrap(base64.b64encode(probe.code).decode(), 100))
    return f'probe = pickle.loads(base64.b64decode("""\n{pickled}\n"""))'


def _literal(value: Any, array: str) -> str:
    """Plain data as Python source. `array` is the form in which an array is written."""
    if isinstance(value, np.ndarray):
        text = array.format(value.tolist(), value.dtype.name)
        return text if value.size else f"{text}.reshape{value.shape}"
    if isinstance(value, list | tuple):
        items = "".join(f"{_literal(item, array)}, " for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, dict):
        items = ", ".join(f"{key!r}: {_literal(item, array)}" for key, item in value.items())
        return "{" + items + "}"
    return repr(value.item() if isinstance(value, np.generic) else value)
