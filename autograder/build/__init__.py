"""Makes the zips."""
