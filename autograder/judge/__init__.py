"""The trusted process: it holds the suites and the reference, and never imports student code."""
