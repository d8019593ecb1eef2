"""Writes a submission's failing hidden case as a script, for staff."""

from __future__ import annotations

import base64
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
from hwkit.core.running.probe import Probe
from hwkit.core.values.plain import identical, plain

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
    if not trial.findings:
        return f"# {name} passes its hidden tests: there is no failing case.\n"
    test = min(trial.failed, key=lambda test: bool(test.finding and test.finding.claim))
    finding, item = test.finding, next(item for item in suite.tests[name, True] if item.nodeid == test.name)
    assert finding and finding.probe and finding.expected
    message = Writer(job.manifest, submission.loaded).write(finding, diagnose(trial))
    about = f"{item.nodeid}\n\n{message}\n\n{inspect.getsource(getattr(item, 'function'))}"  # noqa: B009
    return SCRIPT.format(
        comment="\n".join(f"# {line}".rstrip() for line in about.replace("\0", "").splitlines()),
        torch="import torch\n" if job.manifest.framework == "torch" else "",
        probe=_probe_source(suite, finding.probe),
        expected=_literal(finding.expected.value, "np.array({}, dtype=np.{})"),
        tolerance=finding.probe.tolerance,
        path=path,
        course=str(job.root),
        name=job.manifest.name,
        question=name,
    )


def _probe_source(suite: Suite, probe: Probe) -> str:
    """The probe as one call with its inputs written out, if that is all it does; otherwise as a pickle."""
    reference, framework = suite.reference, suite.job.manifest.framework
    outcome = reference.runner(reference.homework)(probe)
    array = "torch.tensor({}, dtype=torch.{})" if framework == "torch" else "np.array({}, dtype=np.{})"
    with suppress(Exception):
        (call,) = outcome.calls
        lines = "".join(f"    {key} = {_literal(value, array)}\n" for key, value in call.arguments.items())
        names = list(call.arguments)
        parameters = next(q.parameters for q in suite.job.manifest.questions if q.name == call.function)
        arguments = ", ".join(x if parameters[i : i + 1] == [x] else f"{x}={x}" for i, x in enumerate(names))
        text = f"\ndef probe(hw):\n{lines}    return hw.{call.function}({arguments})\n"
        namespace = {"np": np, "inf": math.inf, "nan": math.nan, framework: __import__(framework)}
        exec(text, namespace)
        if identical(plain(namespace["probe"](reference.homework.module)), outcome.value):  # type: ignore[operator]
            return text
    pickled = "\n".join(textwrap.wrap(base64.b64encode(probe.code).decode(), 100))
    return f'probe = pickle.loads(base64.b64decode("""\n{pickled}\n"""))'


def _literal(value: Any, array: str) -> str:
    if isinstance(value, np.ndarray):
        return array.format(value.tolist(), value.dtype.name) + ("" if value.size else f".reshape{value.shape}")
    if isinstance(value, list | tuple):
        items = "".join(f"{_literal(item, array)}, " for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_literal(item, array)}" for key, item in value.items()) + "}"
    return repr(value.item() if isinstance(value, np.generic) else value)
