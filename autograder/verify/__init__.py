"""Audits an assignment's suites."""
