"""The part of `gradework verify` that runs variants of an answer against the suites."""
