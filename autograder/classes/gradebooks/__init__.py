"""Fills in an export of a gradebook. Each system has one layout, which `book` lists."""
