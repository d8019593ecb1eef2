"""Grades a whole class and reports on it. `command` lists the stages."""
