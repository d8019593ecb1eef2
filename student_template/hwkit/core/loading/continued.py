"""`@hwkit.continued`, with which a notebook writes one class in several cells. The kernel and the grader both run it."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

# What Python itself puts into every class.
NOT_MEMBERS = {
    "__annotations__",
    "__dict__",
    "__doc__",
    "__firstlineno__",
    "__module__",
    "__static_attributes__",
    "__weakref__",
}


def continued(part: type) -> type:
    """Add what this class defines to the class of the same name that is there already."""
    return add(part, sys._getframe(1).f_globals)


def add(part: type, namespace: Mapping[str, Any]) -> type:
    """Add a part to its class in `namespace`, and return that class. A stub never replaces an answer."""
    name = part.__name__
    whole = namespace.get(name)
    if not isinstance(whole, type):
        raise NameError(f"The class {name} is not defined. Run the cell that begins it, and then this one.", name=name)
    for key, member in members(part).items():
        if not is_stub(member) or key not in vars(whole):
            put(whole, key, member)
    return whole


def members(part: type) -> dict[str, Any]:
    return {key: member for key, member in vars(part).items() if key not in NOT_MEMBERS}


def put(whole: type, key: str, member: Any) -> None:
    """Make something a member of a class, as if it had been written there."""
    setattr(whole, key, member)
    function = member
    for wrapping in ("fget", "__func__", "__wrapped__"):
        function = getattr(function, wrapping, function)
    code = getattr(function, "__code__", None)
    if code and "__class__" in code.co_freevars:  # This is how `super()` knows its class.
        function.__closure__[code.co_freevars.index("__class__")].cell_contents = whole


def is_stub(function: object) -> bool:
    """Whether it is a function that does nothing but raise NotImplementedError."""
    code = getattr(function, "__code__", None)
    return code is not None and code.co_names == ("NotImplementedError",)
