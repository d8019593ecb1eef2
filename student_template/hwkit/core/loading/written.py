"""The form in which the written questions are handed out. `hwkit.core.written` finds the answers."""

FILE = "answers.md"
PROMPT = "*Your answer:*"
