"""Which lines of an answer would give it away, and the form in which they are looked for."""

from __future__ import annotations

import re
from collections.abc import Iterable

TELLING_LENGTH = 20  # A shorter line, not counting spaces, could stand in any program.
CODE = re.compile(r"[=(\[@]")


def squeezed(text: str) -> bytes:
    """The text without what changes as code is copied: spaces, line breaks and the kind of quote."""
    return text.encode(errors="replace").translate(bytes.maketrans(b"'", b'"'), delete=b" \t\r\n")


def telling(lines: Iterable[str], public: Iterable[str] = ()) -> list[str]:
    """The lines that are worth looking for, without their comments. `public` are lines that are no secret."""
    allowed = {squeezed(_code(line)) for line in public}
    found = []
    for line in lines:
        code = _code(line)
        if len(squeezed(code)) < TELLING_LENGTH or squeezed(code) in allowed:
            continue
        is_signature = code.startswith("def ") and code.endswith(":")
        if CODE.search(code) and not is_signature:
            found.append(code)
    return list(dict.fromkeys(found))


def _code(line: str) -> str:
    return line.partition("#")[0].strip()
