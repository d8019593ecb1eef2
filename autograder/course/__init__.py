"""An instructor's commands on a course: reading, building, verifying and extending it."""
