"""From a test to a finding: running a probe on loaded code."""
