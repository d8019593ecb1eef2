"""From findings to words: every message about an answer is written here."""
