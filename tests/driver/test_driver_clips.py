"""The real tracker on real clips, through `gazesdk score`. The times are model-labelled."""

import json

import pytest


@pytest.mark.parametrize(
    ("clip", "cells", "options", "due"),
    [
        ("cabin_yawn_glasses.avi", "yawn,4.5,9.7,", [], {"yawn"}),
        ("cabin_yawn_passenger.mp4", "yawn,0.8,6.3,image_right", [], {"yawn"}),
        ("cabin_head_down.mp4", "away,3.6,7.9,image_right", [], {"long_distraction"}),
        ("cabin_short_glances.avi", "", [], set()),
        ("cabin_talking.avi", "", [], set()),
        ("webcam_eyes_closed.mp4", "eyes_closed,4.5,8.8,", [], {"microsleep", "sleep"}),
        ("webcam_turns_away.mp4", "away,0.3,3.9,", ["--forward", 0, 0], {"long_distraction"}),
    ],
)
def test_a_clip_raises_its_alerts_on_time_and_no_others(shared, cli, tmp_path, clip, cells, options, due):
    (labels := tmp_path / "events.csv").write_text(
        f"file,event,start,end,driver_side\n{shared / 'data' / 'videos' / clip},{cells}"
    )
    score = json.loads(cli("score", labels, "--json", *options)[1])
    assert (set(score["kinds"]), score["misses"], score["false"]) == (due, [], [])
    assert all(abs(kind["worst_delay"]) <= 0.7 for kind in score["kinds"].values())
