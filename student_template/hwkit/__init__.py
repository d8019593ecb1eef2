"""The student's kit: the pytest plugin, the comparison, and `python -m hwkit`."""
