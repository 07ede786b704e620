import json
import math
from pathlib import Path

import msgspec
import pytest

import gazesdk
from gazesdk.driver import events as events_module
from gazesdk.driver.events import Event, Events, missing_ends, open_event_log

RELEASED = Path(__file__).parents[1] / "data/released/events.jsonl"


def test_released_events_open_and_are_written_as_they_were(tmp_path):
    lines = RELEASED.read_bytes().splitlines()
    assert [msgspec.json.decode(line, type=Event).to_json() for line in lines] == lines
    assert len(lines) == 10
    (log := tmp_path / "events.jsonl").write_bytes(lines[0])
    assert missing_ends(log) == []  # without an id, nobody could tell whose end it was


def test_each_event_has_an_id_and_an_end_names_its_start(nap):
    microsleep, sleep, *ends = nap
    assert len({event.id for event in nap}) == 4
    assert {end.kind: end.start_id for end in ends} == {"microsleep": microsleep.id, "sleep": sleep.id}
    assert {(event.vehicle, event.trip, event.cause) for event in nap} == {
        ("truck-7", sleep.trip, "eyes_shut")
    }
    assert Events().trip != Events().trip
    assert b'"a?"' in Events(vehicle="a\udcff").identify(sleep).to_json()


def test_an_alert_ends_in_the_trip_that_it_began_in(states):
    events = Events()
    [start] = [event for state in states((1, "ahead"), (2, "shut")) for event in events.update(state)]
    events.new_trip()
    assert events.finish()[0].trip == start.trip != events.trip


@pytest.mark.parametrize(
    ("position", "written"),
    [((48.1, -11.5), {"latitude": 48.1, "longitude": -11.5}), ((math.nan, math.nan), None), (None, None)],
)
def test_a_position_is_carried_when_there_is_one(states, position, written):
    [event] = Events().update(states((1, "ahead"), (2, "shut"))[-1], position)
    assert json.loads(event.to_json()).get("position") == written


@pytest.mark.parametrize("position", [(91, 0), (0, 181), (1, 2, 3), 5, ("a", "b")])
def test_a_bad_position_is_refused_and_costs_no_event(states, position):
    events, asleep = Events(), states((1, "ahead"), (2, "shut"))[-1]
    with pytest.raises(gazesdk.InputError, match="itude"):
        events.update(asleep, position)
    assert len(events.update(asleep)) == 1


def test_alerts_left_open_in_a_log_are_found_across_its_rotation(tmp_path, nap, monkeypatch):
    monkeypatch.setattr(events_module, "MAX_LOG_BYTES", 1.5 * len(nap[0].to_json()))
    append = open_event_log(log := tmp_path / "log", bounded=True)
    append(*nap[:3])
    with log.open("ab") as file:
        file.write(b'{"version":1,"ev\xff')
    [end] = missing_ends(log)
    assert (end.id, end.interrupted, end.duration) == (nap[3].id, True, nap[3].duration)
    append(end)
    assert missing_ends(log) == []


def test_lines_that_could_not_be_written_go_with_the_next(tmp_path, nap):
    (folder := tmp_path / "card").mkdir()
    append = open_event_log(folder / "log")
    folder.rename(tmp_path / "away")
    with pytest.raises(gazesdk.OutputError, match="card/log"):
        append(nap[0])
    (tmp_path / "away").rename(folder)
    append(nap[1])
    assert (folder / "log").read_bytes().splitlines() == [event.to_json() for event in nap[:2]]
