"""One clock for a recording whose own restarts, jumps or wraps."""

JITTER_SECONDS = 0.5  # stamps that are only out of order go back by less
MAX_HOLE_SECONDS = 300.0  # a recorder that lost this much has been switched off, or has had its clock set


class Timeline:
    """Turns stamps into seconds that start at zero and never go back.

    Where the recording's clock breaks, the next frame follows the last by one frame's time. A shorter step
    forward is a hole in the recording, and is kept.
    """

    def __init__(self) -> None:
        self._offset = 0.0
        self._last: float | None = None

    def place(self, stamp: float | None, step: float, may_jump: bool, starts_file: bool) -> float:
        """`step` is a frame's length. `may_jump` says that the format lets its clock be set forward."""
        due = 0.0 if self._last is None else self._last + step
        if stamp is None:
            stamp = due - self._offset
        elif self._last is None:
            self._offset = -stamp
        else:
            gap = stamp + self._offset - self._last
            went_back = gap <= 0 if starts_file else gap < -JITTER_SECONDS
            if went_back or (gap > MAX_HOLE_SECONDS and (may_jump or starts_file)):
                self._offset = due - stamp
        self._last = max(self._last or 0.0, stamp + self._offset)
        return round(self._last, 6)
