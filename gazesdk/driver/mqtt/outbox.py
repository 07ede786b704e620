"""Events that the broker has not yet acknowledged."""

import itertools
import math
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from gazesdk.driver.events import Event
from gazesdk.driver.mqtt.store import Message, Store
from gazesdk.driver.state import AlertKind

PATIENCE_SECONDS = 0.5  # a disk that lags by more is not waited for
LOADING_SECONDS = 10.0  # until then, nothing is sent ahead of what earlier runs left
RETRY_SECONDS = 1.0
CLOSING_SECONDS = 5.0
# An open alert's length is stored each time that it has grown by this share, and by a second. Flash wears.
GROWTH = 0.1


class Outbox:
    """A queue in memory, which a thread mirrors to the disk. So a slow or full disk holds up nobody."""

    def __init__(self, folder: Path, most_bytes: int, warn: Callable[[str], None]) -> None:
        self.folder, self._most_bytes, self._warn = folder, most_bytes, warn
        self._changed = threading.Condition()
        self._messages: deque[Message] = deque()
        self._bytes = self.dropped = 0
        self._open: dict[AlertKind, tuple[str, Event, float]] = {}  # topic, start, and when it came
        self._unsaved_since: float | None = (
            time.monotonic()
        )  # the oldest change that the thread has not taken
        self._saving_since: float | None = None  # the same, of those that it is writing
        self._loading, self._closed = True, False
        self._store: Store | None = None
        self.problem: str | None = None  # why events are in memory only
        self._thread = threading.Thread(target=self._mirror, name="gazesdk-outbox", daemon=True)
        self._thread.start()

    def __len__(self) -> int:
        return len(self._messages)

    def put(self, topic: str, event: Event) -> None:
        with self._changed:
            if event.event == "start":
                self._open[event.kind] = topic, event, time.monotonic()
            else:
                self._open.pop(event.kind, None)
            self._messages.append(message := Message(topic, event.to_json()))
            self._bytes += len(message.payload)
            self._note_change()

    def oldest(self) -> Message | None:
        """It is on the disk, if that works: a start that was sent but not stored would never get its end."""
        with self._changed:
            self.flush()
            return self._messages[0] if self._messages else None

    def remove(self, message: Message) -> None:
        with self._changed:
            if message in itertools.islice(self._messages, 1):  # or it was dropped, and is not sought
                self._bytes -= len(self._messages.popleft().payload)
                self._note_change()

    def flush(self, patience: float = PATIENCE_SECONDS) -> None:
        """Returns when the changes so far are on the disk, or that has shown itself slow or broken."""
        began = time.monotonic()
        with self._changed:
            while (
                not self.problem and (since := self._saving_since or self._unsaved_since or math.inf) <= began
            ):
                if not self._changed.wait(since + patience - time.monotonic()):
                    return

    def wait_until_loaded(self) -> Path | None:
        """Call it before `oldest`. Gives the file, if it could be opened."""
        with self._changed:
            self._changed.wait_for(lambda: not self._loading, LOADING_SECONDS)
        return self._store.path if self._store else None

    def wait_until_empty(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not (self._loading or self._messages), seconds)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join(CLOSING_SECONDS)

    def _note_change(self) -> None:
        while self._bytes > self._most_bytes and len(self._messages) > 1:
            self._bytes -= len(self._messages.popleft().payload)
            self.dropped += 1
        self._unsaved_since = self._unsaved_since or time.monotonic()
        self._changed.notify_all()

    def _mirror(self) -> None:
        closed, told_full = False, False
        while not closed:
            with self._changed:
                if self.problem:
                    self._changed.wait_for(lambda: self._closed, RETRY_SECONDS)
                else:
                    self._changed.wait_for(
                        lambda: self._closed or self._unsaved_since, self._seconds_to_update()
                    )
                closed = self._closed
            problem = None
            try:
                self._save()
            except (OSError, sqlite3.Error) as error:
                problem = f"cannot write the outbox in {self.folder}: {getattr(error, 'strerror', error)}"
            if problem and not self.problem:
                self._warn(f"{problem}. Until it can be written, events wait in memory only")
            if self.dropped and not told_full:
                self._warn("the outbox is full, so its oldest events are dropped: raise mqtt.outbox_mb")
                told_full = True
            with self._changed:
                self.problem, self._saving_since, self._loading = problem, None, False
                self._changed.notify_all()
        if self._store:
            self._store.close()

    def _seconds_to_update(self) -> float | None:
        ages = [time.monotonic() - came for _, _, came in self._open.values()]
        return max(GROWTH * min(ages), 1.0) if ages else None

    def _save(self) -> None:
        store = self._store or self._load()
        try:
            self._write(store)
        except sqlite3.DatabaseError as error:
            store.set_aside(error)
            with self._changed:
                self._store = None
                for message in self._messages:
                    message.row = None
            self._write(self._load())

    def _load(self) -> Store:
        store = self._store = Store(self.folder, self._warn)
        with self._changed:
            found, store.found = store.found, []
            self._messages.extendleft(reversed(found))
            self._bytes += sum(len(message.payload) for message in found)
            self._note_change()
        return store

    def _write(self, store: Store) -> None:
        with self._changed:
            now = time.monotonic()
            self._saving_since, self._unsaved_since = self._unsaved_since, None
            first_row = self._messages[0].row if self._messages else None
            added = [*itertools.takewhile(lambda message: not message.row, reversed(self._messages))][::-1]
            ends = [
                Message(topic, start.ended(now - came, interrupted=True).to_json())
                for topic, start, came in self._open.values()
            ]
        for message, row in zip(added, store.save(first_row, added, ends), strict=True):
            message.row = row
