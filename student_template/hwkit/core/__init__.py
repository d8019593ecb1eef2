"""What the student's computer and the grader share."""
