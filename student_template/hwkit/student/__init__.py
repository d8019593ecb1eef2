"""What happens only on the student's own computer."""
