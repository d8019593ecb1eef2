"""Starts a judge. The order matters: numpy or torch, then the server's fork, and only then any secret.

Its arguments are the framework and the assignment's packages. Its standard input is a socket to the client.
"""

import gc
import importlib
import os
import signal
import socket
import sys
from contextlib import suppress

# A worker can import no more of hwkit, so all that a probe can refer to is imported before the fork.
FOR_PROBES = ("hwkit.core.mending.batches", "hwkit.core.mending.steps", "hwkit.core.quiz.tracing", "hwkit.testing")


def main(framework: str, *requirements: str) -> None:
    gc.disable()  # Importing torch makes no garbage, and collecting costs a tenth of its time.
    from autograder.sandbox import packages
    from hwkit.core.running import offered as offering

    offered = offering.offered(framework, requirements)

    # torch imports other packages if it finds them, and a worker would inherit those.
    finders = list(sys.meta_path)
    packages.OfferedOnly(offered.modules).install()
    for name in ("numpy", "numpy.random", framework):
        importlib.import_module(name)
    sys.meta_path[:] = finders

    for name in FOR_PROBES:
        importlib.import_module(name)
    from autograder.sandbox import linux, server
    from autograder.sandbox.channel import Channel

    gc.freeze()
    gc.set_threshold(20_000)  # Loading pytest makes little garbage either.
    gc.enable()
    linux.prctl(linux.PR_SET_DUMPABLE, 0)  # Closes this process's memory to others of the same user.
    os.umask(0o022)
    pid, connection = server.start(offered.modules)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from autograder.judge.requests import serve

        client = Channel(socket.socket(fileno=os.dup(0)))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # A suite that reads its input must not take a request.
        serve(client, pid, connection, offered.missing)
    except (KeyboardInterrupt, SystemExit, EOFError, ConnectionError):
        pass
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        connection.close()
        os.kill(pid, signal.SIGCONT)
        os.waitpid(pid, 0)
        os._exit(0)  # Skips torch's slow teardown.


with suppress(KeyboardInterrupt):  # Ctrl-C during the imports. The client says what there is to say.
    main(*sys.argv[1:])
