"""The seconds that each stage of a run took."""

import time

_DECIMALS = 3  # milliseconds


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.seconds[stage] = round(now - self._last, _DECIMALS)
        self._last = now

    @property
    def total(self) -> float:
        return sum(self.seconds.values())
