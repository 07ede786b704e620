"""Keeps an output that is slow or broken apart from the watch, and from the other outputs."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

from gazesdk.errors import GazeError, OutputError


class Output:
    """Runs one output's jobs in order, and gives their errors to `fail`. Leaving `with` finishes them.

    With a `backlog` they run on a thread, and that many may wait. Without one they run at once, which suits
    a recording: it is in no hurry, and nothing may be dropped.
    """

    def __init__(self, name: str, fail: Callable[[GazeError], None], backlog: int | None = None) -> None:
        self._name, self._fail, self._backlog = name, fail, backlog
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="gazesdk-output", daemon=True)
        if backlog:
            self._thread.start()

    def __enter__(self) -> "Output":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def submit(self, job: Callable[[], object], droppable: bool = True) -> None:
        """A droppable job is dropped when the backlog is full."""
        if not self._backlog:
            self._run(job)
        elif not droppable or self._jobs.qsize() < self._backlog:
            self._jobs.put(job)

    def close(self, seconds: float | None = None) -> bool:
        """Whether the jobs were done in that time."""
        if self._backlog:
            self._jobs.put(None)
            self._thread.join(seconds)
        return not self._thread.is_alive()

    def _work(self) -> None:
        while job := self._jobs.get():
            self._run(job)
            del job  # it may hold a frame

    def _run(self, job: Callable[[], object]) -> None:
        try:
            job()
        except GazeError as error:
            self._fail(error)
        except Exception as error:  # whatever it is, the driver must still be watched
            self._fail(OutputError(f"cannot write {self._name}: {getattr(error, 'strerror', None) or error}"))
