"""What an autograder zip does on Gradescope."""
