"""The former place of `hwkit.core.model.probe`."""

from hwkit.core.model.probe import Probe, pack

__all__ = ["Probe", "pack"]
