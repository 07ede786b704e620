"""The one timing loop, for gazesdk and for the peers that run in another environment."""

import time
from collections.abc import Callable, Iterable
from typing import Any


def timed(
    work: Callable[..., object], calls: Iterable[tuple[Any, ...]], rate: float
) -> list[tuple[float, bool]]:
    """Each call's CPU seconds in all threads, and whether it found a face. A rate of 0 is back to back."""
    rows = []
    for arguments in calls:
        if rate:
            time.sleep(1 / rate)
        started = time.process_time()
        answer = work(*arguments)
        rows.append((time.process_time() - started, bool(answer)))
    return rows
