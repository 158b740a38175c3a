"""How fast requests may go out."""

import asyncio
import time


class Rate:
    """Spaces amounts out evenly, since services enforce a minute's limit by the second."""

    def __init__(self, per_minute: float | None) -> None:
        self._seconds_each = 60 / per_minute if per_minute else 0
        self._free_at = 0.0

    async def take(self, amount: float) -> None:
        while (wait := self._free_at - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        self._free_at = time.monotonic()
        self.correct(amount)

    def correct(self, amount: float) -> None:
        self._free_at += amount * self._seconds_each


class Window:
    """How many requests may be in flight.

    Halving on each 429 would let a few stray ones starve the run. Here a storm of them closes the
    window within one round trip, and it reopens while fewer than one request in ten is refused.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self.size = float(most)

    def narrow(self) -> None:
        self.size = max(1, self.size - 1)

    def widen(self) -> None:
        self.size = min(self._most, self.size + 0.1 + 1 / self.size)
