"""The worker: loads a submission and runs probes on it. Nothing that it says is trusted."""

from __future__ import annotations

import builtins
import marshal
import os
import pickle
import signal
import sys
from typing import Any

from autograder.sandbox.channel import Channel
from autograder.sandbox.messages import Borrowed, Execute, Message, Run
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.running.homework import Homework
from hwkit.core.running.surroundings import seed_generators
from hwkit.core.running.timer import AGAIN, TimeUp
from hwkit.core.values.plain import encode

KILL_AFTER = 0.5  # CPU seconds past the limit, for code that TimeUp cannot interrupt.
IMPORT_SECONDS = 20.0
CLOCKS = RAISING, KILLING = signal.ITIMER_VIRTUAL, signal.ITIMER_PROF  # One raises TimeUp; one ends the process.


class _Imports:
    """Charges the importing of libraries to an allowance of its own: `torch.optim` alone takes seconds."""

    def __init__(self, folder: str) -> None:
        self.allowed = False
        self._own = {name.removesuffix(".py") for name in os.listdir(folder)}
        self._left = IMPORT_SECONDS
        self._import = builtins.__import__

    def __call__(self, name: str, *args: Any, **kwargs: Any) -> Any:
        wanted = (args[2] if len(args) > 2 else kwargs.get("fromlist")) or ()
        # Setting a timer rounds it up, so a loop over an import that is already done would never time out.
        done = name in sys.modules and (not wanted or set(wanted) <= getattr(sys.modules[name], "__dict__", {}).keys())
        if done or not self.allowed or self._left <= 0 or name.partition(".")[0] in self._own:
            return self._import(name, *args, **kwargs)
        self.allowed = False
        paused = [signal.setitimer(clock, self._left + index * KILL_AFTER) for index, clock in enumerate(CLOCKS)]
        try:
            return self._import(name, *args, **kwargs)
        finally:
            left = [signal.setitimer(clock, *timer)[0] for clock, timer in zip(CLOCKS, paused, strict=True)]
            self.allowed, self._left = True, min(self._left, left[0])


def serve(channel: Channel, homework: Homework) -> None:
    builtins.__import__ = imports = _Imports(homework.folder)
    signal.signal(signal.SIGVTALRM, _time_up)
    channel.send(b"ready")
    while True:
        message: Message = pickle.loads(channel.receive())
        imports.allowed = message.imports
        if isinstance(message, Execute) and message.afresh:
            homework = homework.forgotten()
            seed_generators()  # As in a new worker.
        channel.send(_reply(homework, message))


def _reply(homework: Homework, message: Message) -> bytes:
    try:
        signal.setitimer(KILLING, message.seconds + KILL_AFTER)
        signal.setitimer(RAISING, message.seconds, AGAIN)
        try:
            if isinstance(message, Run):
                outcome = homework.run(message.probe, message.question, message.room)
            elif isinstance(message, Borrowed):
                outcome = Outcome(list(homework.loans.used))
            else:
                outcome = Outcome(fault=homework.execute(marshal.loads(message.codes), pickle.loads(message.stand_ins)))
        finally:
            signal.setitimer(RAISING, 0)
            signal.setitimer(KILLING, 0)
        return encode(outcome.to_plain())
    except (TimeUp, MemoryError) as error:
        return encode(Outcome(fault=Fault(Kind.TIMEOUT if isinstance(error, TimeUp) else Kind.MEMORY)).to_plain())


def _time_up(*_: object) -> None:
    raise TimeUp
