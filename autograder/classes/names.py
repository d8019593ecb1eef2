"""How alike two ways of writing a person's name are."""

from __future__ import annotations

import re
import unicodedata

NICKNAME = re.compile(r"\([^)]*\)|\"[^\"]*\"|“[^”]*”")
Words = tuple[str, ...]


def spelling(name: str) -> Words:
    """Its words in no order, with their accents: "Ruiz, Ana" and "ana_ruiz" are spelled alike."""
    return tuple(sorted(_split(name)))


def words(name: str) -> list[str]:
    """Its words in order, without accents."""
    return _split(re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name)))


def forms(name: str) -> set[Words]:
    """The ways in which this name is written: with or without its nickname, and run together as Canvas does."""
    found = set[Words]()
    for text in (name, NICKNAME.sub(" ", name)):
        family, _, given = text.partition(",")
        found |= {tuple(sorted(words(text))), ("".join(words(text)),), ("".join(words(f"{given} {family}")),)}
    return found - {(), ("",)}


def are_akin(one: str, other: str) -> bool:
    """Whether they have any word in common."""
    short, long = sorted([words(one), words(other)], key=len)
    if len(short) == 1 and any(len(word) > 1 and word in short[0] for word in long):
        return True
    return not set(short).isdisjoint(long)


def _split(name: str) -> list[str]:
    # Not by \w, which would cut a word at each vowel sign of an Indic script.
    text = re.sub("['’]", "", unicodedata.normalize("NFC", name).casefold())
    return "".join(letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in text).split()
