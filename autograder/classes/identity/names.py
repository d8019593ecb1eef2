"""How alike two ways of writing a person's name are."""

from __future__ import annotations

import re
import unicodedata

NICKNAME = re.compile(r"\([^)]*\)|\"[^\"]*\"|“[^”]*”")
ACCENT = re.compile("[\u0300-\u036f]")
Words = tuple[str, ...]


def composed(name: str) -> str:
    """With each accent as part of its letter. macOS takes them apart in the names of files."""
    return unicodedata.normalize("NFC", name)


def spelling(name: str) -> Words:
    """Its words in no order, with their accents: "Ruiz, Ana" and "ana_ruiz" are spelled alike."""
    return tuple(sorted(_split(name)))


def words(name: str) -> list[str]:
    """Its words in order, without accents."""
    decomposed = unicodedata.normalize("NFKD", name)
    return _split(ACCENT.sub("", decomposed))


def unordered(name: str) -> Words:
    """Its words in no order, without accents."""
    return tuple(sorted(words(name)))


def run_together(name: str) -> str:
    """Its words as one, as Canvas writes them."""
    return "".join(words(name))


def without_nickname(name: str) -> str:
    return NICKNAME.sub(" ", name)


def forms(name: str) -> set[Words]:
    """The ways in which this name is written: with or without its nickname, and run together."""
    found = set[Words]()
    for text in (name, without_nickname(name)):
        family, _, given = text.partition(",")
        found.add(unordered(text))
        found.add((run_together(text),))
        found.add((run_together(f"{given} {family}"),))
    return found - {(), ("",)}


def rotated_forms(name: str) -> set[Words]:
    """Its forms, and it run together from any word on. Canvas starts at the family name, wherever that is."""
    found = forms(name)
    in_order = words(name)
    for start in range(len(in_order)):
        found.add(("".join(in_order[start:] + in_order[:start]),))
    return found


def are_akin(one: str, other: str) -> bool:
    """Whether they have any word in common. A name of one word may be several that were run together."""
    short, long = sorted([words(one), words(other)], key=len)
    if len(short) == 1 and any(len(word) > 1 and word in short[0] for word in long):
        return True
    return not set(short).isdisjoint(long)


def _split(name: str) -> list[str]:
    text = composed(name).casefold()
    text = re.sub("['’]", "", text)
    return "".join(letter if _is_of_a_word(letter) else " " for letter in text).split()


def _is_of_a_word(letter: str) -> bool:
    # Not by \w, which would cut a word at each vowel sign of an Indic script.
    return unicodedata.category(letter)[0] in "LMN"
