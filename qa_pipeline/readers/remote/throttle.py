"""How many calls a server gets at once: fewer after a 429, and more again as it answers."""

import asyncio
import heapq
import time


class Throttle:
    """Gives out turns, to the oldest request first, so that a retry never waits behind new work."""

    def __init__(self, ceiling: int, per_minute: float | None = None) -> None:
        self._gap = 60 / per_minute if per_minute else 0.0
        self.in_flight = 0
        self._ceiling = self._accepted = self._lowered_to = ceiling
        self._lowered_at = self._resume_at = float("-inf")
        self._replies = 0
        self._waiting: list[tuple[int, asyncio.Future[None]]] = []
        self._timer: asyncio.TimerHandle | None = None

    @property
    def limit(self) -> int:
        # TCP's cubic curve: quickly back to the level that the server accepted, slowly past it,
        # and quickly again once the throttling looks to be over.
        progress = self._replies / max(32, 8 * self._accepted) - 1
        limit = self._accepted + max(1, self._accepted - self._lowered_to) * progress**3
        return min(self._ceiling, max(self._lowered_to, int(limit)))

    async def take_turn(self, number: int) -> None:
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (number, turn))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.end_turn()
            raise

    def end_turn(self) -> None:
        self.in_flight -= 1
        self._admit()

    def answered(self) -> None:
        self._replies += 1

    def refused(self, *, sent_at: float, pause: float) -> None:
        """Note a 429, before its turn ends. Nothing is sent for `pause` seconds."""
        now, limit = time.monotonic(), self.limit
        # The calls still out are the most that the server can have accepted.
        others = max(1, self.in_flight - 1)
        if sent_at > self._lowered_at:  # Calls that left together are one sign, not many.
            limit, self._lowered_at, self._accepted = max(1, limit // 2), now, others
        self._accepted = min(self._accepted, others)
        self._lowered_to, self._replies = min(limit, self._accepted), 0
        self._resume_at = max(self._resume_at, now + pause)

    def _admit(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        while self._waiting and self.in_flight < self.limit:
            if (pause := self._resume_at - time.monotonic()) > 0:
                self._timer = asyncio.get_running_loop().call_later(pause, self._admit)
                return
            _, turn = heapq.heappop(self._waiting)
            if not turn.cancelled():
                self.in_flight += 1
                self._resume_at = time.monotonic() + self._gap
                turn.set_result(None)
