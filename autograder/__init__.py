"""Gradework's engine and its `gradework` command. It knows no assignment by name."""
