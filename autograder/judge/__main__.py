"""Starts a judge. The order matters: numpy or torch, then the server's fork, and only then any secret."""

import gc
import importlib
import os
import signal
import sys


def main() -> None:
    gc.disable()  # Importing torch makes no garbage, and collecting costs a tenth of its time.
    # A worker may be unable to read hwkit, so all that a probe can refer to is imported now.
    for name in ("numpy", "numpy.random", sys.argv[1], "hwkit.core.mending.steps", "hwkit.testing"):
        importlib.import_module(name)
    from autograder.sandbox import linux, server

    gc.freeze()
    gc.set_threshold(20_000)  # Loading pytest makes little garbage either.
    gc.enable()
    linux.prctl(linux.PR_SET_DUMPABLE, 0)  # Closes this process's memory to others of the same user.
    os.umask(0o022)
    pid, connection = server.start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from autograder.judge.requests import serve

        serve(connection)
    except (KeyboardInterrupt, SystemExit, BrokenPipeError):
        pass
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        connection.close()
        os.waitpid(pid, 0)
        os._exit(0)  # Skips torch's slow teardown.


main()
