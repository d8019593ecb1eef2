"""Gathers the pictures that a student's text shows, and gives each an address that is made from its content."""

from __future__ import annotations

import base64
import hashlib
import posixpath
import re
from urllib.parse import unquote

from hwkit.core.loading.entries import Entry, Refused

SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".svg", ".heic", ".tif", ".tiff"}
MAX_MEGABYTES = 20
IMAGE = re.compile(r"!\[(?P<alt>(?:[^\[\]]|\[[^\[\]]*\]){0,2000}+)\]\((?P<address>(?:[^()\n]++|\([^()\n]*\))*+)\)")
TAG = re.compile(r"""<img\b[^<>]{0,500}?\bsrc=["']([^"'<>]+)["'][^<>]{0,500}>""", re.IGNORECASE)
DEFINITION = re.compile(r"^\[([^\[\]\n]+)\]: *<?(data:image/[^\s>]+)>? *$", re.MULTILINE)
PASTED = re.compile(r"data:image/[\w.+-]+;base64,([A-Za-z0-9+/=]+)")
ADDRESS = re.compile(r"picture-[0-9a-f]{16}")
FILE_NAME = re.compile(r"[\w.-]+")


class Album:
    """The pictures of one upload."""

    def __init__(self, entries: list[Entry]) -> None:
        self._files = [entry for entry in entries if entry.path.suffix.lower() in SUFFIXES]
        self._pictures = dict[str, bytes]()
        self._addresses = dict[Entry, str]()

    def add(self, encoded: str) -> str:
        """Keep a picture that is given in base64, and return its address."""
        try:
            return self.keep(base64.b64decode(encoded + "=="))
        except ValueError:
            return self.keep(encoded.encode(errors="replace"))  # The marker is told that it cannot be shown.

    def gather(self, text: str, file: Entry, attached: dict[str, str]) -> str:
        """The text with its pictures under their addresses. `attached` has those of a notebook's cell, by name."""
        for name, address in DEFINITION.findall(text)[:100]:
            text = text.replace(f"![][{name}]", f"![]({address})")  # As Google Docs exports them.
        text = DEFINITION.sub(lambda match: "" if f"]({match[2]})" in text else f"![]({match[2]})", text)
        text = PASTED.sub(lambda match: self.add(match[1]), text)
        text = TAG.sub(r"![](\1)", text)

        def with_address(image: re.Match[str]) -> str:
            name = unquote(image["address"].partition(' "')[0].strip("<> "))
            address = attached.get(name.removeprefix("attachment:")) or self._of_file(name, file)
            return f"![{image['alt']}]({address})" if address else image[0]

        text = IMAGE.sub(with_address, text)
        for address in attached.values():
            if address not in text:
                text += f"\n\n![]({address})"
        return text

    def with_named(self, text: str, file: Entry) -> str:
        """The text, followed by each picture file that it only names, as in "see loss.png"."""
        for name in dict.fromkeys(FILE_NAME.findall(text)):
            address = self._of_file(name.rstrip("."), file) if "." in name else ""
            if address and address not in text:
                text += f"\n\n![]({address})"
        return text

    def shown_in(self, text: str) -> dict[str, bytes]:
        return {address: self._pictures[address] for address in ADDRESS.findall(text) if address in self._pictures}

    def files_in(self, text: str) -> list[str]:
        """The paths of the picture files that a text shows."""
        return [str(entry.path) for entry, address in self._addresses.items() if address in text]

    def address_of(self, file: Entry) -> str:
        """Empty if no text refers to the file."""
        return self._addresses.get(file, "")

    def _of_file(self, name: str, beside: Entry) -> str:
        """Systems flatten folders, so a file of that name counts wherever it lies, if none lies at that path."""
        name = name.replace("\\", "/")
        path = posixpath.normpath(posixpath.join(beside.path.parent, name))
        named = [entry for entry in self._files if entry.path.name.lower() == posixpath.basename(name).lower()]
        at_path = [entry for entry in named if str(entry.path) == path]
        if not named or "://" in name:
            return ""
        entry = (at_path or named)[0]
        if entry not in self._addresses and entry.size <= MAX_MEGABYTES * 2**20:
            try:
                self._addresses[entry] = self.keep(entry.read())
            except Refused:
                return ""  # It is reported as an attachment.
        return self.address_of(entry)

    def keep(self, data: bytes) -> str:
        """Keep a picture, and return its address."""
        address = f"picture-{hashlib.sha256(data).hexdigest()[:16]}"
        self._pictures[address] = data
        return address
