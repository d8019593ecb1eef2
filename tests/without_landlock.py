"""Runs a command as on a Linux without Landlock, such as Gradescope's: `python tests/without_landlock.py make test`.

It gives its own process a seccomp filter under which Landlock's three system calls fail with ENOSYS, and then becomes
the command. Whatever the command starts inherits the filter, and nothing else on the machine is affected.
"""

import ctypes
import errno
import os
import sys

LANDLOCK_CALLS = (444, 445, 446)  # create_ruleset, add_rule and restrict_self, on every architecture.
ALLOW = 0x7FFF0000
FAIL_WITH = 0x00050000


def check(result):
    """libseccomp returns the negative of an error's number."""
    if result < 0:
        raise OSError(-result, os.strerror(-result))


def deny_landlock():
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(ALLOW))
    for number in LANDLOCK_CALLS:
        check(library.seccomp_rule_add_array(rules, FAIL_WITH | errno.ENOSYS, number, 0, None))
    check(library.seccomp_load(rules))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    deny_landlock()
    os.execvp(sys.argv[1], sys.argv[1:])
