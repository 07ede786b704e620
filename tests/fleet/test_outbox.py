import json
import random
import sqlite3
import threading
import time
from contextlib import closing, contextmanager

import pytest
from msgspec.structs import replace

pytest.importorskip("paho")

from gazesdk.driver.mqtt import outbox as outbox_module
from gazesdk.driver.mqtt import store
from gazesdk.driver.mqtt.outbox import Outbox
from gazesdk.driver.restarts import state_folder


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def opened(tmp_path, warnings):
    @contextmanager
    def open_outbox(most_bytes=2**20):
        with closing(Outbox(tmp_path / "state", most_bytes, warnings.append)) as outbox:
            yield outbox

    return open_outbox


def drain(outbox, most=10**6):
    outbox.wait_until_loaded()
    taken = []
    while len(taken) < most and (message := outbox.oldest()):
        taken.append(json.loads(message.payload))
        outbox.remove(message)
    return taken


def ids(events):
    return [event["id"] if isinstance(event, dict) else event.id for event in events]


def test_what_was_not_acknowledged_waits_for_the_next_run(opened, nap, warnings):
    with opened() as outbox:
        for event in nap:
            outbox.put("fleet", event)
        assert ids(drain(outbox, 1)) == ids(nap[:1])
    with opened() as outbox:
        assert ids(drain(outbox)) == ids(nap[1:])
    with opened() as outbox:
        assert (drain(outbox), warnings) == ([], [])


def test_an_alert_left_open_gets_one_end_ahead_of_newer_events(opened, nap):
    with opened() as outbox:
        outbox.put("fleet", nap[0])
        drain(outbox)
        time.sleep(0.2)
    with opened():  # a run that delivers nothing
        pass
    with opened() as outbox:
        outbox.put("fleet", nap[1])
        end, newer = drain(outbox)
    assert (end["start_id"], end["interrupted"], newer["id"]) == (nap[0].id, True, nap[1].id)
    assert 0.2 <= end["duration"] < 20


def test_a_full_outbox_drops_its_oldest_and_says_so(opened, nap, warnings, tmp_path):
    with opened(20 * len(replace(nap[2], id="0000").to_json())) as outbox:
        for number in range(3000):
            outbox.put("fleet", replace(nap[2], id=f"{number:04}"))
        assert outbox.dropped >= 2980
    with opened() as outbox:
        assert ids(drain(outbox)) == [str(number) for number in range(2980, 3000)]
    assert "outbox is full" in warnings[0]
    assert sum(path.stat().st_size for path in (tmp_path / "state").iterdir()) < 100_000


@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_outbox_never_stops_new_events(opened, nap, warnings, tmp_path, seed):
    with opened() as outbox:
        for number in range(60):
            outbox.put("fleet", replace(nap[2], id=str(number)))
    path, chance = tmp_path / "state/outbox.sqlite", random.Random(seed)
    whole = path.read_bytes()
    place, length = chance.randrange(len(whole)) * bool(seed), chance.choice([50, 5000])
    path.write_bytes(whole[:place] + (chance.randbytes(length) + whole[place + length :]) * (seed % 3 < 2))
    with opened() as outbox:
        outbox.put("fleet", nap[3])
    with opened() as outbox:
        *old, new = ids(drain(outbox))
    assert (new, old) == (nap[3].id, sorted(old, key=int))
    aside = list(path.parent.glob("*.damaged-??????"))
    assert len(old) == 60 or [str(aside[0]) in warning for warning in warnings] == [True]


def test_damage_in_mid_run_loses_nothing(opened, nap, warnings, monkeypatch):
    def damaged(*_):
        monkeypatch.setattr(store.Store, "save", save)
        raise sqlite3.DatabaseError("database disk image is malformed")

    with opened() as outbox:
        outbox.wait_until_loaded()
        outbox.put("fleet", nap[2])
        outbox.flush(20)
        save = store.Store.save
        monkeypatch.setattr(store.Store, "save", damaged)
        outbox.put("fleet", nap[3])
    with opened() as outbox:
        assert (ids(drain(outbox)), len(warnings)) == (ids(nap[2:]), 1)


def test_a_newer_outbox_is_left_as_it_is(opened, nap, warnings, tmp_path):
    (tmp_path / "state").mkdir()
    with closing(sqlite3.connect(path := tmp_path / "state/outbox.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    with opened() as outbox:
        outbox.put("fleet", nap[2])
    with opened() as outbox:
        assert ids(drain(outbox)) == [nap[2].id]
    assert (path.read_bytes(), "newer" in warnings[0]) == (before, True)


def test_two_monitors_do_not_take_each_others_events(opened, nap, warnings, monkeypatch):
    monkeypatch.setattr(store, "LOCK_SECONDS", 0.01)
    with opened() as first:
        first.put("fleet", nap[0])
        first.wait_until_loaded()
        with opened() as second:
            second.put("fleet", nap[2])
            assert (ids(drain(second)), ids(drain(first))) == ([nap[2].id], [nap[0].id])
    assert "--state-dir" in warnings[0]


def test_a_disk_that_hangs_holds_up_neither_the_caller_nor_the_broker(opened, nap, monkeypatch):
    released, save = threading.Event(), store.Store.save
    with opened() as outbox:
        drain(outbox)
        monkeypatch.setattr(store.Store, "save", lambda *arguments: released.wait() and save(*arguments))
        for event in nap:
            outbox.put("fleet", event)
        assert ids(drain(outbox, 3)) == ids(nap[:3])
        released.set()
    with opened() as outbox:
        assert ids(drain(outbox)) == ids(nap[3:])


def test_a_full_disk_is_told_and_caught_up_with(opened, nap, warnings, monkeypatch, eventually):
    monkeypatch.setattr(outbox_module, "RETRY_SECONDS", 0.02)
    save, pages = store.Store.save, [1]

    def save_within_limit(self, *arguments):
        self._database.execute(f"PRAGMA max_page_count = {pages[0]}")  # SQLite's own "disk is full"
        return save(self, *arguments)

    monkeypatch.setattr(store.Store, "save", save_within_limit)
    with opened() as outbox:
        for number in range(50):
            outbox.put("fleet", replace(nap[2], id=str(number)))
        eventually(lambda: outbox.problem)
        assert ids(drain(outbox, 1)) == ["0"]
        pages[0] = 1000
        eventually(lambda: not outbox.problem)
    with opened() as outbox:
        assert ids(drain(outbox)) == [str(number) for number in range(1, 50)]
    assert ["disk is full" in warning for warning in warnings] == [True]


def test_the_state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_STATE_HOME")
    assert state_folder() == tmp_path / ".local/state/gazesdk"
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert state_folder() == tmp_path / "gazesdk"
    monkeypatch.setenv("STATE_DIRECTORY", f"{tmp_path}/a:{tmp_path}/b")
    assert (state_folder(), state_folder(tmp_path / "c")) == (tmp_path / "a", tmp_path / "c")
