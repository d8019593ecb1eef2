"""Grades a whole class and reports on it."""
