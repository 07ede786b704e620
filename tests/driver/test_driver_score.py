"""`gazesdk score`, on track logs of scripted drives."""

import json

import pytest

import gazesdk

ROAD, SHUT, ASIDE, YAWN = {}, {"eyes": 0.05}, {"gaze": (40, 0)}, {"mouth": 0.8}
HEADER = "file,event,start,end,driver_side,speed\n"


@pytest.fixture
def write_log(tmp_path, make_face):
    def write(name, *script):
        faces = [make_face(**step) for seconds, step in script for _ in range(round(seconds * 5))]
        results = (
            gazesdk.Result((face,), face, index / 5, 0, (640, 480)) for index, face in enumerate(faces)
        )
        (tmp_path / name).write_text("".join(json.dumps(result.to_dict()) + "\n" for result in results))

    return write


@pytest.fixture
def score(tmp_path, cli):
    def run(rows, *options):
        (tmp_path / "events.csv").write_text(HEADER + rows)
        status, out, errors = cli("score", tmp_path / "events.csv", "--json", *options)
        assert status == 0, errors
        return json.loads(out)

    return run


def listed(entries):
    return [(entry["kind"], entry["time"]) for entry in entries]


def test_catches_misses_and_false_alerts(write_log, score, cli, tmp_path):
    write_log("a.jsonl", (5, ROAD), (4, SHUT), (11, ROAD), (3, YAWN), (7.2, ROAD))
    write_log("b.jsonl", (3, ROAD), (3.2, {"eyes": None}))
    rows = "a.jsonl,eyes_closed,4.6,9\na.jsonl,away,12,16\nb.jsonl\n"
    found = score(rows)
    assert (found["recall"], found["false_alerts"], found["hours"]) == pytest.approx((2 / 3, 1, 0.01))
    assert (found["false_alerts_per_hour"], found["watched"]) == pytest.approx((100, 1 - 3.2 / 36))
    assert found["kinds"]["sleep"]["mean_delay"] == pytest.approx(0.4)
    assert (listed(found["misses"]), listed(found["false"])) == ([("long_distraction", 15)], [("yawn", 22)])
    assert score(rows, "--jobs", 2) == found
    table = cli("score", tmp_path / "events.csv")[1]
    assert "Missed: a.jsonl at 15.0 s: long_distraction" in table
    assert "67%" in table


@pytest.mark.parametrize(
    ("shut", "labelled", "due", "caught", "false"),
    [(0.6, 1.4, 0, 0, 0), (1.4, 0.6, 0, 0, 0), (0.6, 1.6, 1, 0, 0), (1.4, 0.4, 0, 0, 1), (3.4, 2.6, 1, 1, 0)],
)
def test_half_a_second_from_a_threshold_may_go_either_way(
    write_log, score, shut, labelled, due, caught, false
):
    write_log("a.jsonl", (2, ROAD), (shut, SHUT), (3, ROAD))
    found = score(f"a.jsonl,eyes_closed,2,{2 + labelled}")
    assert (found["due"], found["caught"], found["false_alerts"]) == (due, caught, false)


def test_the_settings_and_the_speed_decide_what_was_due(write_log, score, tmp_path):
    write_log("a.jsonl", (3, ROAD), (4, ASIDE), (3, ROAD))
    (tmp_path / "cab.toml").write_text("distraction.long = 5")
    (tmp_path / "speed.csv").write_text("time,speed\n0,60\n2,10")
    assert score("a.jsonl,away,3,7")["recall"] == 1
    for cells, options in (
        ("", ["--settings", tmp_path / "cab.toml"]),
        ("", ["--speed", 0]),
        ("speed.csv", []),
    ):
        found = score(f"a.jsonl,away,3,7,,{cells}", *options)
        assert (found["recall"], found["false_alerts"]) == (None, 0)


def test_ignored_time_has_no_misses_and_no_false_alerts(write_log, score):
    write_log("a.jsonl", (2, ROAD), (4, SHUT), (8, ROAD))
    found = score("a.jsonl,ignore,1,13\na.jsonl,yawn,8,12")
    assert (found["due"], found["false_alerts"]) == (0, 0)


@pytest.mark.parametrize(
    ("event", "step", "seconds", "pause", "times", "due"),
    [
        ("away", ASIDE, 2.4, 1, 9, {"short_distraction"}),
        ("away", {"gaze": (0, -45)}, 14, 3, 1, {"long_distraction", "short_distraction", "unresponsive"}),
        ("eyes_closed", SHUT, 2, 10, 4, {"microsleep", "drowsy"}),
        ("eyes_closed", SHUT, 0.8, 3, 20, set()),
        ("eyes_closed", SHUT, 12, 3, 1, {"microsleep", "sleep", "unresponsive"}),
        ("yawn", YAWN, 4, 10, 3, {"yawn", "drowsy"}),
        ("phone", {"hand": "ear"}, 4, 3, 1, {"phone"}),
        ("unseen", {"eyes": None}, 10, 3, 1, {"degraded"}),
    ],
)
def test_true_labels_get_a_perfect_score(write_log, score, event, step, seconds, pause, times, due):
    write_log("a.jsonl", (4, ROAD), *[(seconds, step), (pause, ROAD)] * times)
    starts = [4 + index * (seconds + pause) for index in range(times)]
    found = score("".join(f"a.jsonl,{event},{start},{start + seconds}\n" for start in starts))
    assert (set(found["kinds"]), found["misses"], found["false"]) == (due, [], [])


def test_how_it_was_saved_does_not_matter(write_log, score, cli, tmp_path):
    write_log("a.jsonl", (2, ROAD), (4, SHUT), (1, ROAD))
    clean = score("a.jsonl,eyes_closed,2,5.9,centre")
    text = "\ufeffEnd;Start;Event;File;Driver side\r\n"
    text += "5,9;4;Eyes closed;./a.jsonl;CENTRE\r\n4;2;EYES_CLOSED;a.jsonl\r\n"
    (tmp_path / "saved.csv").write_bytes(text.encode())
    assert json.loads(cli("score", tmp_path / "saved.csv", "--json")[1]) == clean


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("b.jsonl,yawn,0,1", "no recording"),
        (",yawn,0,1", "file is empty"),
        ("a.jsonl,nap,0,1", "'nap'"),
        ("a.jsonl,,0,1", "no times"),
        ("a.jsonl,yawn,soon,1", "start must be a number"),
        ("a.jsonl,yawn,1,", "end must be a number"),
        ("a.jsonl,yawn,1,0.5", "after start"),
        ("a.jsonl,yawn,500,900", "runs from 0 to 1.8 s"),
        ("a.jsonl,,,,image_left", "'centre' above"),
        ("a.jsonl,,,,,fast", "cannot read"),
    ],
)
def test_a_bad_row_is_named_by_its_line(write_log, cli, tmp_path, row, words):
    write_log("a.jsonl", (2, ROAD))
    (labels := tmp_path / "events.csv").write_text(f"{HEADER}a.jsonl,,,,centre\n{row}")
    status, out, message = cli("score", labels)
    assert (status, out, message.count("\n")) == (1, "", 1)
    assert "events.csv, line 3" in message
    assert words in message


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_damaged_recording_gives_no_score(cli, tmp_path, jobs):
    (tmp_path / "a.jsonl").write_text("{")
    (labels := tmp_path / "events.csv").write_text(f"{HEADER}a.jsonl")
    status, out, message = cli("score", labels, "--jobs", jobs)
    assert (status, out) == (1, "")
    assert "a.jsonl, line 1" in message
