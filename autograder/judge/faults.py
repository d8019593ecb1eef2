"""The errors of a machine, as opposed to those of a submission or a suite."""

from autograder.errors import GradeworkError
from hwkit.core.model.outcome import KitError


class MachineFault(GradeworkError, KitError):
    """The disk, a signal or the system got in the way. Another try may go well."""


class NotConfined(GradeworkError):
    """Student code must not run on this machine, unless the instructor says so."""
