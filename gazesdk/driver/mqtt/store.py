"""The outbox's file: an SQLite database that one process holds at a time."""

import itertools
import secrets
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from gazesdk.driver.events import Event

OUTBOX_VERSION = 1
# `ends` holds the end of each open alert. They are sent by the next run, if this one dies.
TABLES = ("events", "ends")
SCHEMA = [f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, topic TEXT, payload TEXT)" for name in TABLES]
LOCK_SECONDS = 1.0  # for a process that was killed just now to let go
# What SQLite says when the fault is the disk's and not the file's. Python 3.10 gives no error codes.
DISK_FAULTS = ("disk is full", "disk I/O error", "unable to open")


@dataclass(slots=True, eq=False)
class Message:
    topic: str
    payload: bytes
    row: int | None = None  # None until it is stored


class NewerError(Exception):
    """The file is a later release's, and is left for it."""


class Store:
    """Raises `OSError` or `sqlite3.Error` while the disk cannot be used."""

    def __init__(self, folder: Path, warn: Callable[[str], None]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.found: list[Message] = []  # what earlier runs left, oldest first
        self._warn = warn
        for number in itertools.count(1):
            self.path = folder / ("outbox.sqlite" if number == 1 else f"outbox-{number}.sqlite")
            try:
                self._open()
                return
            except NewerError:
                warn(f"{self.path} is from a newer gazesdk: its events wait until that runs again")
            except (sqlite3.DatabaseError, ValueError, msgspec.DecodeError) as error:
                if "locked" in str(error):
                    warn(f"another monitor has {self.path}: give each its own --state-dir")
                    continue
                self.found = [Message(message.topic, message.payload) for message in self.found]
                self.set_aside(error)
                self._open()
                return

    def set_aside(self, error: Exception) -> None:
        """Closes the damaged file and renames it. Raises the error again if it is the disk's."""
        if any(fault in str(error) for fault in DISK_FAULTS):
            raise error
        self._database.close()
        aside = self.path.with_name(f"{self.path.name}.damaged-{secrets.token_hex(3)}")
        for ending in ("-wal", ""):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{ending}").replace(f"{aside}{ending}")
        self._warn(f"the outbox was damaged and is set aside as {aside}: events in it may be lost")

    def save(self, first_row: int | None, added: Sequence[Message], ends: Sequence[Message]) -> list[int]:
        """Removes the rows before `first_row`, or all. Gives the rows of those that were added."""
        with self._database as database:
            database.execute("DELETE FROM events WHERE id < ?", [first_row or 2**63 - 1])
            database.execute("DELETE FROM ends")
            for end in ends:
                self._insert("ends", end)
            return [self._insert("events", message) for message in added]

    def close(self) -> None:
        self._database.close()

    def _open(self) -> None:
        database = self._database = sqlite3.connect(self.path, timeout=LOCK_SECONDS)
        database.text_factory = bytes
        try:
            # The lock also spares the write-ahead log its shared memory, which a full disk can refuse.
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > OUTBOX_VERSION:
                raise NewerError
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = FULL")
            if not version:
                database.executescript(
                    f"BEGIN; {'; '.join(SCHEMA)}; PRAGMA user_version = {OUTBOX_VERSION}; COMMIT"
                )
            self._load()
        except BaseException:
            database.close()
            raise

    def _load(self) -> None:
        """Whatever can be read is in `found`, even if it then raises."""
        damage: Exception | None = None
        for table in TABLES:
            try:
                for row, topic, payload in self._rows(table):
                    try:
                        msgspec.json.decode(payload, type=Event)
                        self.found.append(
                            Message(topic.decode(), payload, row if table == "events" else None)
                        )
                    except (ValueError, TypeError, AttributeError, msgspec.DecodeError) as error:
                        damage = ValueError(error)
            except sqlite3.DatabaseError as error:
                damage = error
        if damage or self._database.execute("PRAGMA quick_check(1)").fetchone() != (b"ok",):
            raise damage or ValueError("its structure is broken")

    def _rows(self, table: str) -> Iterator[tuple[int, bytes, bytes]]:
        with closing(self._database.execute(f"SELECT id, topic, payload FROM {table} ORDER BY id")) as rows:
            yield from rows

    def _insert(self, table: str, message: Message) -> int:
        command = f"INSERT INTO {table} (topic, payload) VALUES (?, ?)"
        return self._database.execute(command, (message.topic, message.payload.decode())).lastrowid or 0
