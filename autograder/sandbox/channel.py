"""Length-prefixed messages over a socket, which a silent or flooding peer cannot stall."""

from __future__ import annotations

import socket
from collections.abc import Callable
from contextlib import suppress

MAX_MESSAGE = 24 * 2**20
TICK_SECONDS = 0.1


class Channel:
    """`tick` is called whenever the peer has been quiet for a while, and may raise to give up."""

    def __init__(self, connection: socket.socket, tick: Callable[[], None] | None = None) -> None:
        self.socket, self._tick = connection, tick or (lambda: None)
        connection.settimeout(TICK_SECONDS if tick else None)

    def send(self, message: bytes) -> None:
        rest = memoryview(len(message).to_bytes(8) + message)
        while rest:
            with suppress(TimeoutError):
                rest = rest[self.socket.send(rest) :]
            if rest:
                self._tick()

    def receive(self) -> bytes:
        size = int.from_bytes(self._read(8))
        if size > MAX_MESSAGE:
            raise ValueError("message too long")
        return self._read(size)

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            with suppress(TimeoutError):
                chunk = self.socket.recv(min(size - len(data), 2**18))
                if not chunk:
                    raise EOFError
                data += chunk
            if len(data) < size:
                self._tick()
        return bytes(data)
