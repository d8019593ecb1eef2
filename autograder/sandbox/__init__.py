"""Runs student code in confined processes. Loaded before any secret, and holds none."""
