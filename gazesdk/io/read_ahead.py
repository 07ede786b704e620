"""Decodes on another thread, so that neither the decoder nor the tracker waits for the other."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

from gazesdk.io.source import Frame

AHEAD_BYTES, MAX_AHEAD = 6 * 2**20, 8  # enough to outlast a search for faces


class ReadAhead:
    """Gives the frames of an iterator, and then its error if it has one.

    The thread's task ends whenever the queue is full. One that waited for room would hold up Python's exit,
    and a task for each frame would cost a fifth of a millisecond.
    """

    def __init__(self, frames: Iterator[Frame]) -> None:
        self._frames = frames
        self._thread = ThreadPoolExecutor(1, "gazesdk-decoder")
        self._ready: SimpleQueue[Frame | Exception | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._depth, self._filling, self._closed = 1, False, False

    def __iter__(self) -> Iterator[Frame]:
        self._top_up()
        while isinstance(item := self._ready.get(), Frame):
            self._depth = min(max(AHEAD_BYTES // item.image.nbytes, 1), MAX_AHEAD)
            self._top_up()
            yield item
        self._ready.put(None)  # for whoever asks again
        if item:
            raise item

    def close(self) -> None:
        """Returns when the iterator is no longer in use."""
        self._closed = True
        self._thread.shutdown()

    def _top_up(self) -> None:
        with self._lock:
            if self._filling or self._ready.qsize() >= self._depth:
                return
            self._filling = True
        self._thread.submit(self._fill)

    def _fill(self) -> None:
        try:
            for frame in self._frames:
                self._ready.put(frame)
                if self._closed:
                    break
                with self._lock:
                    if self._ready.qsize() >= self._depth:
                        self._filling = False
                        return
        except Exception as error:  # it is raised on the reader's thread
            self._ready.put(error)
        self._ready.put(None)
