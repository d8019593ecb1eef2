"""Finds where a wrong answer goes wrong, by running it on public cases. Nothing here changes a score."""
