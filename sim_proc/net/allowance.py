"""A token bucket."""

from dataclasses import dataclass


@dataclass(slots=True)
class Allowance:
    per_second: float
    burst: float
    _spent: float = 0.0
    _spent_at: float = 0.0

    def grants(self, now: float, count: int = 1) -> bool:
        self._spent = max(0.0, self._spent - (now - self._spent_at) * self.per_second)
        self._spent_at = now
        if self._spent + count > self.burst:
            return False
        self._spent += count
        return True
