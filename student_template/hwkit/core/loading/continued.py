"""`@hwkit.continued`, with which a notebook writes one class in several cells. The kernel and the grader run it."""

from __future__ import annotations

import abc
import sys
from typing import Any
from weakref import WeakKeyDictionary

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
_added = WeakKeyDictionary[type, set[str]]()  # The names of the members that parts have given each class.


def continued(part: type) -> type:
    """Add what this class defines to the class of the same name that is there already, and return that one."""
    name = part.__name__
    whole = sys._getframe(1).f_globals.get(name)
    if not isinstance(whole, type):
        raise NameError(f"The class {name} is not defined. Run the cell that begins it, and then this one.", name=name)
    for key, member in vars(part).items():
        would_erase = is_stub(member) and key in vars(whole)
        if key not in NOT_MEMBERS and not would_erase:
            put(whole, key, member)
    return whole


def added_to(whole: type) -> dict[str, Any]:
    """The members that a class has from its parts."""
    return {key: member for key, member in vars(whole).items() if key in _added.get(whole, ())}


def put(whole: type, key: str, member: Any) -> None:
    """Make something a member of a class, as if it had been written there."""
    setattr(whole, key, member)
    abc.update_abstractmethods(whole)
    _added.setdefault(whole, set()).add(key)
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
