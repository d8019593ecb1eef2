"""Length-prefixed messages over a socket, which a silent or flooding peer cannot stall."""

from __future__ import annotations

import math
import socket
from collections.abc import Callable
from contextlib import suppress

HEADER = 8
TICK_SECONDS = 0.1


class Channel:
    """`tick` is called whenever the peer has been quiet for a while, and may raise to give up."""

    def __init__(self, connection: socket.socket, tick: Callable[[], None] | None = None) -> None:
        self.socket, self._tick = connection, tick or (lambda: None)
        self._unread = bytearray()
        connection.settimeout(TICK_SECONDS if tick else None)

    def send(self, message: bytes) -> None:
        rest = memoryview(len(message).to_bytes(HEADER) + message)
        while rest:
            with suppress(TimeoutError):
                rest = rest[self.socket.send(rest) :]
            if rest:
                self._tick()

    def receive(self, limit: float = math.inf) -> bytes:
        self._fill(HEADER)
        end = HEADER + int.from_bytes(self._unread[:HEADER])
        if end > limit:
            raise ValueError("message too long")
        self._fill(end)
        message = bytes(memoryview(self._unread)[HEADER:end])
        del self._unread[:end]
        return message

    def _fill(self, size: int) -> None:
        while len(self._unread) < size:
            with suppress(TimeoutError):
                chunk = self.socket.recv(2**18)
                if not chunk:
                    raise EOFError
                self._unread += chunk
            if len(self._unread) < size:
                self._tick()
