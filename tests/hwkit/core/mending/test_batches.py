"""What becomes of a run that no count of steps can end."""

import ast
import signal
from contextlib import closing
from dataclasses import replace

import pytest

from hwkit.core.mending.batches import Batch, Reading
from hwkit.core.mending.patches import compiled
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import Kind
from hwkit.core.model.probe import Probe, pack
from hwkit.core.running.homework import Homework
from hwkit.student.bench import CAN_FORK, LocalBench


def batch_of(expression):
    function = ast.parse(f"def f(): return {expression}").body[0]
    edit = compiled("f", function, "hw.py", counting=True, is_new=False)
    return Batch(Probe("a#1", "f", pack(lambda hw: hw.f())), 7, [], [edit], max_steps=100, run_seconds=0.1)


@pytest.mark.skipif(not CAN_FORK, reason="The other process must inherit the missing timers.")
@pytest.mark.parametrize("missing", [(), ("setitimer", "SIGALRM")], ids=["unix", "windows"])
def test_a_run_that_cannot_be_interrupted_ends_its_process_before_the_batch_times_out(tmp_path, missing):
    homework = Homework(replace(Manifest.bare("hw"), memory_mb=1024), tmp_path / "hw.py")
    homework.execute([compile("def f(): return 0", homework.path, "exec")])
    with closing(LocalBench(homework, run_cases=None, seconds=60)) as bench, pytest.MonkeyPatch.context() as patch:
        for name in missing:
            patch.delattr(signal, name)
        (reading,) = bench.run_batch(batch_of("7")).value
        assert Reading.from_plain(reading).is_right
        assert bench.run_batch(batch_of("sum(range(10**15))")).fault.kind is Kind.CRASHED
