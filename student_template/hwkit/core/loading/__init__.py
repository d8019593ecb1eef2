"""From an upload to a loaded answer file."""
