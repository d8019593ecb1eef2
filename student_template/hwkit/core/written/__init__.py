"""Finds the answers to the written questions: all that is left of a student's files without what was handed out."""
