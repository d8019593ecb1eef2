"""Other machines than this one: Gradescope's environment and limits, a loaded one, old and new laptops."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from autograder.build import versions
from support import (
    COURSE,
    HW01,
    SEED,
    SUMMED,
    gradework,
    quick_judge,
    results_of,
    run,
    starting_with,
    succeed,
    unpack,
    write,
)

pytestmark = pytest.mark.full
needs_mamba = pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
CGROUPS = Path("/sys/fs/cgroup")
GRADESCOPES_SECONDS = 600
WITH_TORCHS_CLASSES = """
def classify_glyphs(images, labels, new_images):
    layers = [nn.Conv2d(1, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU()]
    layers += [nn.Conv2d(32, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2)]
    layers += [nn.Conv2d(32, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU()]
    model = nn.Sequential(*layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Dropout(0.1), nn.Linear(64, 10))
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.02, total_steps=600)
    for step in range(600):
        chosen = torch.randint(len(images), (32,))
        batch = images[chosen].roll(torch.randint(-1, 2, (2,)).tolist(), (2, 3))
        optimizer.zero_grad()
        F.cross_entropy(model(torch.cat([batch[:16], batch[16:].flip(3)])), labels[chosen]).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        return model.eval()(new_images).argmax(1)
"""


@needs_mamba
@pytest.mark.parametrize("name", ["hw01", "hw06"])
def test_rehearsal(name):
    result = gradework("rehearse", name, "--seed", SEED)
    assert result.exit_code == 0, result.output
    assert "The image works" in result.output and "reference: 100 of 100" in result.output
    print(result.output)
    assert os.geteuid() or "unprivileged user" in result.output


@pytest.fixture
def capped(tmp_path):
    """Grades through the zip's entry point with 768 MB and half a CPU, in control groups below our own."""
    limits = {"memory": ("memory.limit_in_bytes", 768 * 2**20), "cpu": ("cpu.cfs_quota_us", 50_000)}
    if not all(os.access(CGROUPS / name / file, os.W_OK) for name, (file, _) in limits.items()):
        pytest.skip("needs root and version 1 control groups")
    own = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().split())
    groups = {name: CGROUPS / name / own.get(name, "").lstrip("/") / f"gradework-{os.getpid()}" for name in limits}
    with contextlib.ExitStack() as stack:
        for name, (file, value) in limits.items():
            groups[name].mkdir()
            stack.callback(groups[name].rmdir)  # Fails if a process is left in it.
            (groups[name] / file).write_text(str(value))

        def join():
            for group in groups.values():
                (group / "cgroup.procs").write_text("0")

        def grade(assignment, text):
            succeed("build", assignment.name, "--course", COURSE.root, "--out", tmp_path, "--seed", SEED)
            source = unpack(tmp_path / f"{assignment.name}-autograder.zip", tmp_path / "source")
            write(tmp_path / "submission", {assignment.manifest.filename: text})
            subprocess.run(
                [sys.executable, source / "run_otter.py"], preexec_fn=join, check=True, timeout=GRADESCOPES_SECONDS
            )
            results = json.loads((tmp_path / "results/results.json").read_text())
            print(f"{assignment.name}: {results['execution_time']} s")
            return results

        yield grade


@pytest.mark.parametrize("name", COURSE.names)
def test_the_reference_within_gradescopes_limits(capped, name):
    assignment = COURSE.assignment(name)
    assert capped(assignment, assignment.solution.text)["score"] == 100


@pytest.mark.parametrize("answer", ["", WITH_TORCHS_CLASSES], ids=["reference", "library"])
def test_the_open_questions_top_tier_within_gradescopes_limits(capped, answer):
    assignment = COURSE.assignment("hw12")
    results = capped(assignment, assignment.solution.text + answer)
    (row,) = results["leaderboard"]
    print(row)
    assert results["score"] == 100 and row["value"] > 0.9


@pytest.mark.parametrize(
    ("code", "message", "most"),
    [
        ("while True: pass", "Timed out", 70),  # One edit mends it, so the searches use all the time that is left.
        ("hoard = []\nwhile True: hoard.append(b'x' * 2**20)", "out of memory", 0),
    ],
    ids=["hangs", "allocates"],
)
def test_trouble_in_every_function_within_gradescopes_limits(capped, code, message, most):
    of_functions = [a for a in COURSE.assignments() if a.manifest.framework == "torch" and not a.manifest.classes]
    assignment = max(of_functions, key=lambda assignment: len(assignment.manifest.questions))
    text = assignment.solution.text
    for name in assignment.manifest.names:
        text = starting_with(name, code, text=text)
    results = capped(assignment, text)
    assert results["extra_data"]["status"] == "graded" and results["score"] <= most
    assert all(message in test["output"] for test in results["tests"] if "tags" in test)


def test_fifty_equal_scores_on_a_loaded_machine(tmp_path):
    # Uses 70% of the limit in CPU time, and under this load well over the limit in wall time.
    slow = (
        "import time\nend = time.process_time() + 0.35 * (len(X) == 200 and not hasattr(add_bias, 'was_slow'))\n"
        "while time.process_time() < end: add_bias.was_slow = True"
    )
    write(tmp_path, {"regression.py": starting_with("add_bias", slow)})
    with contextlib.ExitStack() as stack:
        for _ in range(2 * os.cpu_count()):
            load = stack.enter_context(subprocess.Popen([sys.executable, "-c", "for _ in range(10**11): pass"]))
            stack.callback(load.kill)
        judge = stack.enter_context(quick_judge(HW01, cpu_seconds=0.5, slip_cost=1))
        assert [results_of(judge, tmp_path)["score"] for _ in range(50)] == [100] * 50


@needs_mamba
def test_the_same_verdicts_on_old_and_new_laptops(dist, tmp_path):
    home = unpack(dist / "course-student.zip", tmp_path / "home")
    assignments = COURSE.assignments(("hw01", "hw02"))
    for assignment in assignments:
        text = SUMMED if assignment.name == HW01.name else assignment.solution.text
        write(home / assignment.name, {assignment.manifest.filename: text})
    oldest = [re.sub(r">=([\d.]+).*", r"==\1.*", need) for need in versions.STUDENT_TOOLS]
    verdicts = []
    for python, needs in (("3.11", oldest), ("3.13", versions.STUDENT_TOOLS)):
        prefix = tmp_path / python
        subprocess.run(
            ["micromamba", "create", "-yq", "-p", prefix, "-c", "conda-forge", f"python={python}", "pip"], check=True
        )
        subprocess.run([prefix / "bin/python", "-m", "pip", "install", "-q", *needs], check=True)
        output = run(prefix / "bin/python", "-m", "pytest", "-v", *(a.name for a in assignments), cwd=home).stdout
        assert output.count("Public points: 30 of 30") == len(assignments) - 1 and "errors are summed" in output
        verdicts.append(re.findall(r"(\S+::.+) (PASSED|FAILED)", output))
    assert verdicts[0] == verdicts[1]
