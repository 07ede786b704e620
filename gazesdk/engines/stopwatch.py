"""Times the networks and their crops, for `gazesdk bench`. It costs nothing to those made outside it."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")
_seconds: ContextVar[dict[str, float] | None] = ContextVar("seconds", default=None)


@contextmanager
def stopwatch() -> Iterator[dict[str, float]]:
    """Yields the seconds per stage, to which each network opened within the block adds as it runs."""
    seconds: dict[str, float] = defaultdict(float)
    token = _seconds.set(seconds)
    try:
        yield seconds
    finally:
        _seconds.reset(token)


def tally(stage: str) -> Callable[[float], None] | None:
    """What adds seconds to a stage, if a stopwatch is running."""
    seconds = _seconds.get()
    if seconds is None:
        return None

    def add(spent: float) -> None:
        seconds[stage] += spent

    return add


def timed(action: Callable[_Arguments, _Value], stage: str) -> Callable[_Arguments, _Value]:
    if (add := tally(stage)) is None:
        return action

    def with_timing(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Value:
        started = time.perf_counter()
        value = action(*arguments, **keywords)
        add(time.perf_counter() - started)
        return value

    return with_timing
