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
        self.ongoing = False  # active, or in a dip
        self.ended = 0.0  # the length of the spell that the last update ended, if it did

    def update(self, active: bool, step: float) -> None:
        on = step * (active + self.active) / 2
        self.ended = 0.0
        if self.active:
            self.seconds, self.rest = self.seconds + on, step - on
        else:
            self.rest += step - on
        if self.ongoing and self.rest >= self._dip and not (active and self.active):
            self.ended, self.seconds, self.ongoing = self.seconds, 0.0, False
        if active and not self.active:
            self.seconds += on + self.rest * self.ongoing
            self.rest, self.ongoing = 0.0, True
        self.active = active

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
