"""Length-prefixed messages over a socket, which a silent or flooding peer cannot stall."""

from __future__ import annotations

import math
import socket
from collections.abc import Callable
from contextlib import suppress

HEADER_BYTES = 8
CHUNK_BYTES = 2**18
TICK_SECONDS = 0.1


class Channel:
    """One end of a connection. `tick` is called while a message is under way, and may raise to give up."""

    def __init__(self, connection: socket.socket, tick: Callable[[], None] | None = None) -> None:
        self.socket = connection
        self._tick = tick
        self._unread = bytearray()
        connection.settimeout(TICK_SECONDS if tick else None)

    def send(self, message: bytes) -> None:
        header = len(message).to_bytes(HEADER_BYTES)
        rest = memoryview(header + message)
        while rest:
            with suppress(TimeoutError):
                sent = self.socket.send(rest)
                rest = rest[sent:]
            if rest and self._tick:
                self._tick()

    def receive(self, limit: float = math.inf) -> bytes:
        """Raises EOFError if the peer has gone, and ValueError if the message is longer than `limit`."""
        self._fill(HEADER_BYTES)
        end = HEADER_BYTES + int.from_bytes(self._unread[:HEADER_BYTES])
        if end > limit:
            raise ValueError("message too long")
        self._fill(end)
        message = bytes(memoryview(self._unread)[HEADER_BYTES:end])
        del self._unread[:end]
        return message

    def _fill(self, size: int) -> None:
        while len(self._unread) < size:
            with suppress(TimeoutError):
                chunk = self.socket.recv(CHUNK_BYTES)
                if not chunk:
                    raise EOFError
                self._unread += chunk
            if len(self._unread) < size and self._tick:
                self._tick()
