"""Installs an update, and tells the student what it changed. It needs nothing but the standard library."""
