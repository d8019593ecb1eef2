"""The seed that decides the hidden tests' inputs: making one, and keeping it in a file."""

from __future__ import annotations

import secrets
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from filelock import FileLock

from autograder.course.config import CourseConfig, read_toml
from autograder.errors import GradeworkError
from autograder.files import write_whole

PUBLISHED = 0  # The default of earlier releases, and the first that anyone would try.
LARGEST = 2**63 - 1  # Of TOML's integers.
HEAD = "# Private, like solutions/. The seed decides the hidden tests' inputs: keep it for the term.\n"


@dataclass(frozen=True)
class Seed:
    """A seed, and a few words on where it came from."""

    value: int
    origin: str

    def __str__(self) -> str:
        return f"{self.value} ({self.origin})"


def random_seed() -> int:
    return 1 + secrets.randbelow(LARGEST)


def read(path: Path) -> int | None:
    """The seed in a TOML file, or None if there is no file or it has no seed."""
    if not path.exists():
        return None
    seed = read_toml(path, CourseConfig).seed
    if seed == PUBLISHED:
        raise GradeworkError(
            f"{path}: seed = {PUBLISHED} is the published seed, from which any student can compute the hidden inputs. "
            "Delete that line, and `gradework build` makes a secret one. "
            f"To repeat a run that had it, pass --seed {PUBLISHED}."
        )
    return seed


def keep_new(path: Path) -> int:
    """Put a random seed into a TOML file, and return it. If another process was first, return its seed."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f".{path.name}.lock")
    with FileLock(lock):
        seed = read(path)
        if seed is None:
            seed = random_seed()
            write_whole(path, with_seed(path, seed))
    # Whoever comes later finds the seed, and so needs no lock.
    lock.unlink(missing_ok=True)
    return seed


def with_seed(path: Path, seed: int) -> bytes:
    """The contents of a TOML file, comments and all, with this seed in it. The file need not exist."""
    text = HEAD
    if path.exists():
        read_toml(path, CourseConfig)  # Its message names the fault in a file that is not valid.
        text = path.read_text(encoding="utf-8-sig")
    document = tomlkit.parse(text)
    document["seed"] = seed
    return tomlkit.dumps(document).encode()
