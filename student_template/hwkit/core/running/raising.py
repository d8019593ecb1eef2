"""The probe of a call that must raise."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def raised_by(probe: Callable[[Any], Any], error: type[Exception], hw: Any) -> str:
    """Whether the probe raises `error`, in words that a message can show. Any other exception is the answer's fault."""
    try:
        probe(hw)
    except (NotImplementedError, MemoryError, RecursionError):  # A stub's or a runaway's, whatever their base class.
        raise
    except error:
        return raising(error)
    return "no exception"


def raising(error: type[Exception]) -> str:
    return f"raises {error.__name__}"
