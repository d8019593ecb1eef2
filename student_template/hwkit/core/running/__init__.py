"""From a case to its result: running probes on loaded code, and judging their outcomes."""
