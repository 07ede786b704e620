"""Counts seconds, never frames."""

from collections import deque

EPSILON = 1e-6  # ten steps of 0.1 s must make a second
BUCKET_SECONDS = 0.25


class Spell:
    """How long something has gone on, through breaks shorter than `dip`.

    A change is taken to happen halfway between two frames, so that the frame rate biases no length.
    """

    def __init__(self, dip: float) -> None:
        self._dip = dip - EPSILON
        self.reset()

    def reset(self) -> None:
        self.active = False
        self.seconds = 0.0  # kept through a dip, and 0 after it
        self.rest = 0.0  # since it was last active
        self._rested = True

    def update(self, active: bool | None, step: float) -> None:
        """None is for when it is not known, which stops the clock."""
        if active is None:
            return
        if active == self.active:
            if active:
                self.seconds += step
            else:
                self.rest += step
                if self.rest >= self._dip:
                    self.seconds, self._rested = 0.0, True
            return
        self.active, half = active, step / 2
        if not active:
            self.seconds += half
            self.rest, self._rested = half, False
        elif self._rested or self.rest + half >= self._dip:
            self.seconds, self.rest = half, 0.0
        else:
            self.seconds, self.rest = self.seconds + self.rest + step, 0.0

    def reached(self, seconds: float) -> bool:
        return self.active and self.seconds >= seconds - EPSILON


class Window:
    """The sum of what was added in the last `span` seconds, in bounded memory."""

    def __init__(self, span: float) -> None:
        self._span = span
        self._buckets: deque[list[float]] = deque()  # each is when it expires, and its sum
        self._total = 0.0

    def clear(self) -> None:
        self._buckets.clear()
        self._total = 0.0

    def add(self, now: float, amount: float) -> None:
        buckets, expiry = self._buckets, now + self._span
        self.total(now)
        if buckets and expiry < buckets[-1][0] + BUCKET_SECONDS / 2:
            buckets[-1][1] += amount
        else:
            buckets.append([expiry + BUCKET_SECONDS / 2, amount])
        self._total += amount

    def total(self, now: float) -> float:
        buckets = self._buckets
        while buckets and buckets[0][0] <= now:
            self._total -= buckets.popleft()[1]
            if not buckets:
                self._total = 0.0  # sheds rounding errors
        return self._total
